//! What the kernel knows of a TCP connection.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// The places of two fields in Linux's `struct tcp_info`. libc's has only the first.
const TOTAL_RETRANS: usize = 100;
const BYTES_ACKED: usize = 120;

/// How far the sending end of a connection has got.
pub struct TcpProgress {
    /// The bytes that have been acknowledged, with one for a SYN that it has sent, and one for a FIN.
    pub acknowledged: u64,
    /// The segments that it has sent again.
    pub retransmissions: u64,
}

/// It holds after the connection has ended, too.
pub fn tcp_progress(socket: BorrowedFd<'_>) -> io::Result<TcpProgress> {
    let mut info = [0_u8; BYTES_ACKED + 8];
    let mut length = info.len() as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes, which the buffer has.
    let outcome = unsafe {
        let buffer = info.as_mut_ptr().cast();
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::IPPROTO_TCP,
            libc::TCP_INFO,
            buffer,
            &raw mut length,
        )
    };
    if outcome != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(TcpProgress {
        acknowledged: u64::from_ne_bytes(std::array::from_fn(|at| info[BYTES_ACKED + at])),
        retransmissions: u32::from_ne_bytes(std::array::from_fn(|at| info[TOTAL_RETRANS + at]))
            .into(),
    })
}
