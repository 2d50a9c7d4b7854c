//! Gates and databases that die under load. `GATE_TEST_KILLS` sets how often.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, RwLock};
use std::time::Duration;
use std::{env, thread};

use serde_json::Value;

use crate::client::{Client, payout, refund};
use crate::cluster::Database;
use crate::site::{Site, eventually};

const CLIENTS: usize = 8;

on_both_stores!(sigkill_loses_nothing_and_never_pays_twice);

/// Clients that ask for payouts, in pairs on the same tickets, and send each observation until it is answered.
struct Load {
    gates: RwLock<[Client; 2]>,
    answers: Mutex<Vec<(Value, Value)>>,
    unanswered: AtomicUsize,
    ended: AtomicBool,
}

impl Load {
    /// Runs `trouble` under load, then checks the log against every answer.
    fn survive<T>(site: &Site, gates: [Client; 2], trouble: impl FnOnce(&Self) -> T) {
        struct End<'l>(&'l Load);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.ended.store(true, SeqCst);
            }
        }
        let load = &Self { gates: gates.into(), answers: Mutex::default(), unanswered: 0.into(), ended: false.into() };
        let _running_gates = thread::scope(|scope| {
            let _end = End(load);
            (0..CLIENTS).for_each(|number| drop(scope.spawn(move || load.run_client(number))));
            let gates = trouble(load);
            load.wait_for_answers(20);
            gates
        });
        load.check(site);
    }

    fn run_client(&self, number: usize) -> Option<()> {
        (0..).try_for_each(|turn| {
            let ticket = format!("T{}-{turn}", number / 2);
            let observations = [refund(&ticket, &ticket, "5"), payout(&ticket, "a1"), payout(&ticket, "a2")];
            observations.into_iter().try_for_each(|observation| self.deliver(number % 2, observation))
        })
    }

    fn deliver(&self, gate: usize, observation: Value) -> Option<()> {
        while !self.ended.load(SeqCst) {
            let gate = self.gates.read().unwrap()[gate].clone();
            match gate.try_post(&observation) {
                Ok(reply) if reply.status != 503 => {
                    let answer = reply.is(200).json();
                    self.answers.lock().unwrap().push((observation, answer));
                    return Some(());
                }
                _ => self.unanswered.fetch_add(1, SeqCst),
            };
            thread::sleep(Duration::from_millis(10));
        }
        None
    }

    fn wait_for_answers(&self, count: usize) {
        let goal = self.answers.lock().unwrap().len() + count;
        eventually(|| self.answers.lock().unwrap().len() >= goal);
    }

    fn check(&self, site: &Site) {
        let (gate, answers) = (&self.gates.read().unwrap()[0], self.answers.lock().unwrap());
        let logged: HashSet<_> = gate.log().into_iter().map(|mut line| line["id"].take()).collect();
        let replayed: HashSet<_> = site.replayed_records(gate).into_iter().collect();
        let (mut firsts, mut paid) = (HashSet::new(), HashSet::new());
        for (sent, answer) in answers.iter() {
            assert!(logged.contains(&sent["id"]), "{sent} was acknowledged and lost");
            assert!(answer["records"].as_array().unwrap().iter().all(|record| replayed.contains(record)), "{answer}");
            assert!(answer["replayed"] == true || firsts.insert(&sent["id"]), "{sent} was new twice");
            assert!(answer["proceed"] == false || paid.insert(&sent["payload"]["ticket"]), "{sent} paid twice");
        }
        let listed = gate.get("/v1/attempts").json();
        let reserved: HashSet<_> = listed["attempts"].as_array().unwrap().iter().map(|open| &open["ticket"]).collect();
        assert!(!paid.is_empty() && paid.is_subset(&reserved) && self.unanswered.load(SeqCst) > 0);
        let unheard = reserved.len() - paid.len();
        println!("{} answers, {} told to proceed, {unheard} allows unheard and reserved", answers.len(), paid.len());
    }
}

fn sigkill_loses_nothing_and_never_pays_twice(site: &Site) {
    let kills = env::var("GATE_TEST_KILLS").map_or(6, |kills| kills.parse().unwrap());
    let mut gates = [site.open_gate(&[]), site.open_gate(&[])];
    Load::survive(site, gates.each_ref().map(|gate| (**gate).clone()), |load| {
        for kill in 0..kills {
            load.wait_for_answers(fastrand::usize(20..80));
            // One gate, then the other, then both, so that the store also has to recover with nobody on it.
            let victims = [0..1, 1..2, 0..2][kill % 3].clone();
            gates[victims.clone()].iter_mut().for_each(|gate| gate.process.child.kill().unwrap());
            for victim in victims {
                gates[victim] = site.open_gate(&[]);
                load.gates.write().unwrap()[victim] = (*gates[victim]).clone();
            }
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_crashes_and_restarts_under_the_gates() {
    let site = Site::on(Database::with_the_cluster_to_itself());
    let database = site.database.as_ref().unwrap();
    // The gate must not inherit a setting that lets a commit return before it is on disk.
    site.sql(
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$",
    );
    let gates = [site.open_gate(&[]), site.open_gate(&[])];
    Load::survive(&site, gates.each_ref().map(|gate| (**gate).clone()), |load| {
        for _ in 0..3 {
            load.wait_for_answers(200);
            database.crash();
            let while_down = [gates[0].post(payout("down", "a1")), gates[1].get("/healthz")];
            database.start();
            while_down.into_iter().for_each(|reply| reply.refuses(503, "the store failed"));
        }
    });
}
