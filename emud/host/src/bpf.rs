//! The few instructions of classic BPF that filters here are made of.

use libc::{BPF_ABS, BPF_H, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

fn step(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Loads the four bytes at an offset into the frame, or one of the kernel's facts about it.
pub(crate) fn load_word(offset: i32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

pub(crate) fn load_half_word(offset: i32) -> sock_filter {
    step(BPF_LD | BPF_H | BPF_ABS, offset as u32)
}

/// Skips `equal` steps if what was loaded is `value`, and `unequal` steps if not.
pub(crate) fn compare(value: u32, equal: u8, unequal: u8) -> sock_filter {
    sock_filter { jt: equal, jf: unequal, ..step(BPF_JMP | BPF_JEQ | BPF_K, value) }
}

pub(crate) fn finish(result: u32) -> sock_filter {
    step(BPF_RET | BPF_K, result)
}
