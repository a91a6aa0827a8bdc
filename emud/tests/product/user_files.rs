//! No command removes or overwrites a file that emud did not write.
