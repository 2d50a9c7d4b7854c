//! The live gate: the engine behind HTTP, on a durable store.
