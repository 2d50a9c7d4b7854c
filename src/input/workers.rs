//! Parses batches on several threads, and yields them in order.

use std::sync::{Arc, Mutex, mpsc};
use std::{iter, panic, thread};

use super::chunk::{Chunk, Parser};
use super::cut::Cutter;

pub(super) type Chunks = Box<dyn Iterator<Item = Chunk>>;

pub(super) fn parse(cutter: Cutter, parser: Parser, threads: usize) -> Chunks {
    if threads <= 1 {
        return Box::new(cutter.map(move |batch| parser.parse(batch)));
    }
    // Native lines parse faster than the engine judges them, so the engine keeps a core to itself.
    let threads = threads - usize::from(!parser.maps_json);
    // Each batch takes its place in the queue under the lock, so chunks come out in order.
    let (queue, ordered) = mpsc::sync_channel(4 * threads + 4);
    let shared = Arc::new((Mutex::new((cutter, queue)), parser));
    let work = |shared: Arc<(Mutex<(Cutter, mpsc::SyncSender<_>)>, Parser)>| {
        let take = || {
            let (cutter, queue) = &mut *shared.0.lock().ok()?;
            let (batch, (sender, receiver)) = (cutter.next()?, mpsc::sync_channel(1));
            queue.send(receiver).ok().map(|()| (batch, sender))
        };
        let (maker, spent) = mpsc::channel();
        while let Some((batch, sender)) = take() {
            spent.try_iter().for_each(drop);
            let mut chunk = shared.1.parse(batch);
            chunk.maker = Some(maker.clone());
            let _ = sender.send(chunk);
        }
    };
    let spawn = |shared| thread::spawn(move || work(shared));
    let workers: Vec<_> = iter::repeat_n(shared, threads).map(spawn).collect();
    // They are joined only at the end of the log: after a fault, one may be blocked on standard input for ever.
    // If one has died, the log must not seem to have ended or to have had no such chunk.
    let end = workers.into_iter().filter_map(|worker| worker.join().err()).map(|cause| panic::resume_unwind(cause));
    let receive = |chunk: mpsc::Receiver<Chunk>| chunk.recv().expect("a worker has panicked");
    // To take a chunk from a full queue wakes a worker, which is slow. So several are taken at once.
    let several = move || Some(iter::once(ordered.recv().ok()?).chain(ordered.try_iter().take(3)).collect::<Vec<_>>());
    Box::new(iter::from_fn(several).flatten().map(receive).chain(end))
}
