//! Memory as protocols account for it.

/// What a `T` counts for in a budget of memory: `bytes`, which is its size on a 64-bit machine.
///
/// A budget decides what a node keeps and sends, so it must not depend on the size of a pointer.
/// In a constant, this fails to compile once `T` has outgrown the figure.
pub const fn counted_size<T>(bytes: usize) -> usize {
    assert!(size_of::<T>() <= bytes, "the type is larger than it counts for");
    bytes
}
