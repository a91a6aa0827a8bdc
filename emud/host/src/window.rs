//! The size of a terminal.

use std::os::fd::{AsRawFd, BorrowedFd};

/// Gives one terminal the rows and columns of another, if that is a terminal.
pub fn copy_window_size(from: BorrowedFd<'_>, to: BorrowedFd<'_>) {
    let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the first request fills a `winsize` in or leaves it alone, and the second reads one.
    unsafe {
        libc::ioctl(from.as_raw_fd(), libc::TIOCGWINSZ, &raw mut size);
        libc::ioctl(to.as_raw_fd(), libc::TIOCSWINSZ, &raw const size);
    }
}
