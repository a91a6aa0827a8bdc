//! `emud event`: one event, a list of them, or a stream from standard input.

use std::io;
use std::os::fd::AsFd;

use emud_control::messages::{Line, Reply, Request};
use emud_runner::status::{Error, Status};
use emud_runner::{Applied, RunHandle};
use emud_world::printable;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::call::{self, Call};
use crate::cli::live::Run;
use crate::terminal;

/// In bytes. The rest of a longer line is passed over.
const LONGEST_LINE: usize = 1 << 20;

pub(super) fn event(run: &Run, text: &str) -> Result<Status, Error> {
    if text == "-" {
        return stream(run);
    }
    show(Call::to(run, &Request::Event(text.into()), &[])?.reply()?)
}

/// Returns the exit status that the outcomes call for.
fn show(reply: Reply) -> Result<Status, Error> {
    let Reply::Events(outcomes) = reply else { return Err(call::unexpected_reply()) };
    let mut status = Status::Success;
    let mut lines = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(Applied { at, text, warnings, .. }) => {
                warnings.iter().for_each(terminal::warn);
                lines.push(format!("at {at}s: {}", printable(&text)));
            }
            Err(fault) => status = refuse(&fault),
        }
    }
    if !lines.is_empty() {
        terminal::print(lines.join("\n"))?;
    }
    Ok(status)
}

fn refuse(fault: &str) -> Status {
    terminal::tell(format_args!("error: {fault}"));
    Status::BadInput
}

/// No more is read until the run has taken what came before, so a quick writer waits at the pipe.
fn stream(run: &Run) -> Result<Status, Error> {
    let mut call = Call::to(run, &Request::AwaitEvents, &[])?;
    call.reply()?;
    let mut status = Status::Success;
    let mut reader = LineReader::default();
    let mut piece = vec![0; 1 << 16];
    loop {
        let length = read_input(&call, &mut piece)?;
        let mut lines = reader.take(&piece[..length]).into_iter().peekable();
        while lines.peek().is_some() {
            let sound = std::iter::from_fn(|| lines.next_if(Result::is_ok)?.ok());
            let batch = Vec::from_iter(sound.take(RunHandle::BATCH));
            if !batch.is_empty() {
                status = status.max(show(call.request(&Request::Lines(batch))?)?);
            }
            if let Some(Err(fault)) = lines.next_if(Result::is_err) {
                status = refuse(&fault);
            }
        }
        if length == 0 {
            return call.request(&Request::AwaitEvents).map(|_| status);
        }
    }
}

/// Waits for standard input, unless the run ends first. It reads nothing at the input's end.
fn read_input(call: &Call, piece: &mut [u8]) -> Result<usize, Error> {
    let input = io::stdin();
    loop {
        let mut sources =
            [input.as_fd(), call.connection.0.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        let read = poll(&mut sources, PollTimeout::NONE).and_then(|_| match sources[0].any() {
            Some(false) => Ok(None),
            _ => nix::unistd::read(&input, piece).map(Some),
        });
        match read {
            Err(Errno::EINTR | Errno::EAGAIN) => {}
            read => {
                return read.map_err(Error::trying("read standard input"))?.ok_or_else(call::ended);
            }
        }
    }
}

/// Cuts bytes into numbered lines of text, as they come.
#[derive(Default)]
struct LineReader {
    decoder: emud_world::Decoder,
    /// The start of a line whose end has yet to come.
    unfinished: String,
    finished: u64,
    /// Whether the last line ended in a carriage return, so that a line feed may still belong to it.
    is_after_return: bool,
}

impl LineReader {
    /// The lines that these bytes complete, less blank ones and comments. No bytes mean the end.
    fn take(&mut self, bytes: &[u8]) -> Vec<Result<Line, String>> {
        let mut text = String::new();
        self.decoder.decode(bytes, bytes.is_empty(), &mut text);
        if bytes.is_empty() {
            text.push('\n');
        }
        let mut lines = Vec::new();
        for piece in text.split_inclusive(['\r', '\n']) {
            let was_after_return =
                std::mem::replace(&mut self.is_after_return, piece.ends_with('\r'));
            if was_after_return && piece == "\n" {
                continue;
            }
            if self.unfinished.len() <= LONGEST_LINE {
                self.unfinished.push_str(piece);
            }
            if piece.ends_with(['\r', '\n']) {
                self.finished += 1;
                lines.extend(line(self.finished, &std::mem::take(&mut self.unfinished)));
            }
        }
        lines
    }
}

fn line(number: u64, whole: &str) -> Option<Result<Line, String>> {
    let text = whole.trim();
    if text.is_empty() || text.starts_with('#') {
        None
    } else if whole.len() > LONGEST_LINE {
        Some(Err(format!("line {number}: it is longer than 1 MiB")))
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        Some(Err(format!("line {number}: it is in another encoding than the rest")))
    } else {
        Some(Ok(Line { number, text: text.into() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], piece: usize) -> Vec<String> {
        let mut reader = LineReader::default();
        let lines = bytes.chunks(piece).chain([&[][..]]).flat_map(|bytes| reader.take(bytes));
        lines
            .map(|line| line.map_or_else(|fault| fault, |it| format!("{} {}", it.number, it.text)))
            .collect()
    }

    #[test]
    fn lines_keep_their_numbers_however_they_are_saved_and_cut() {
        let text = "\u{feff}cut: [é, b]\r\n\r\n# later\r  heal";
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        for piece in [1, 3, 100] {
            assert_eq!(read(text.as_bytes(), piece), ["1 cut: [é, b]", "4 heal"]);
            assert_eq!(read(&wide, piece), ["1 cut: [é, b]", "4 heal"]);
        }
    }

    #[test]
    fn a_line_that_is_too_long_or_no_text_is_named_and_the_rest_go_on() {
        let bytes = [&vec![b'x'; 3 * LONGEST_LINE][..], b"\xc3\xa9 au lait\n\xff\nheal\n"].concat();
        let expected = [
            "line 1: it is longer than 1 MiB",
            "line 2: it is in another encoding than the rest",
            "3 heal",
        ];
        assert_eq!(read(&bytes, 1 << 16), expected);
    }
}
