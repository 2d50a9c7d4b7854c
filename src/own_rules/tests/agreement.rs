//! The interpreter, its proofs and its evidence all agree with the naive evaluator.

use super::generator::Generator;
use super::*;

#[test]
fn random_programs_agree_with_the_naive_evaluator() {
    let (mut held, mut judged) = (0, 0);
    for seed in 0..200 {
        let mut generator = Generator::new(seed);
        let text = generator.program();
        let rules = Arc::new(load(&text).unwrap_or_else(|errors| panic!("{errors}")));
        let history: Vec<_> = (0..24).map(|_| generator.entry()).collect();
        for history in [&history[..6], &history[..14], &history] {
            let (tables, request) = (fill(&rules, (0..).zip(history)), generator.request());
            let expected = naive::held_clauses(&rules.program, history, &request);
            let held_on = |tables: &Tables| BTreeSet::from_iter(request.judge(tables).held_clauses);
            assert_eq!(held_on(&tables), expected, "seed {seed}\n{text}{history:?}\n{request:?}");

            let proofs = request.ask(&tables, Scope::Claimed, |payout, off| tables.prove(payout, off, 3));
            for clause in proofs.iter().flat_map(|proof| &proof.clauses) {
                let holds = expected.contains(&clause.clause.number);
                assert_eq!([clause.holds, clause.steps.iter().all(|step| step.holds)], [holds; 2], "seed {seed}");
            }

            let evidence = request.ask(&tables, Scope::Claimed, |payout, off| tables.evidence(payout, off, usize::MAX));
            let excerpt = (0..).zip(history).filter(|(place, entry)| match entry {
                Entry::Refund(attempt, ..) => evidence.contains(&RowSource::Attempt(*attempt)),
                _ => evidence.contains(&RowSource::Observation(*place)),
            });
            assert_eq!(held_on(&fill(&rules, excerpt)), expected, "the evidence of seed {seed}");
            (held, judged) = (held + expected.len(), judged + rules.heads().len());
        }
    }
    assert!(held > judged / 8 && held < judged * 7 / 8, "{held} of {judged} held, so the test says little");
}

#[test]
fn damaged_files_are_read_or_refused_without_a_panic() {
    let pieces = [
        "", "", "(", ")", "{", "}", "!", ",", ";", "\"", "é", "\n", "\r", "\t", "-", "=", "_", "9", "now", "\u{202e}",
        "漢", "//",
    ];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..600 {
        let mut text = Generator::new(seed % 20).program();
        let at = random.usize(..text.len() - 4);
        text.replace_range(at..at + random.usize(..4), random.choice(pieces).unwrap());
        match load(&text) {
            Ok(rules) => {
                accepted += 1;
                let _ =
                    (rules.warnings(&[Currency::USD; 2]), rules.influences(), rules.fields_read(), rules.constants());
                assert!((0..rules.clause_count()).all(|clause| rules.in_words(clause).ends_with('.')));
                Generator::new(seed).request().judge(&Tables::new(Arc::new(rules)));
            }
            Err(errors) => assert!(errors.to_string().contains("shop.dl:"), "{errors}"),
        }
    }
    assert!((10..590).contains(&accepted), "{accepted}");
}
