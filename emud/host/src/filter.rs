//! Capture filters in tcpdump's language.
//!
//! libpcap is opened only when one is asked for, so that emud builds and runs without it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use emud_world::Fault;
use libloading::Library;

use crate::HostError;

/// Debian keeps an old number for it.
const LIBRARIES: [&str; 3] = ["libpcap.so.1", "libpcap.so.0.8", "libpcap.so"];
const ETHERNET: c_int = 1;
const LONGEST_FRAME: c_int = 65_535;
const UNKNOWN_NETMASK: u32 = u32::MAX;

/// `struct bpf_program`.
#[repr(C)]
struct Compiled {
    length: u32,
    steps: *mut libc::sock_filter,
}

/// The functions of libpcap that are used here.
struct Libpcap {
    open_dead: unsafe extern "C" fn(c_int, c_int) -> *mut c_void,
    compile: unsafe extern "C" fn(*mut c_void, *mut Compiled, *const c_char, c_int, u32) -> c_int,
    geterr: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    close: unsafe extern "C" fn(*mut c_void),
    freecode: unsafe extern "C" fn(*mut Compiled),
    filter: unsafe extern "C" fn(*const libc::sock_filter, *const u8, u32, u32) -> u32,
    /// The functions are valid for as long as this is open.
    _library: Library,
}

impl Libpcap {
    fn load(name: &str) -> Result<Self, libloading::Error> {
        // SAFETY: loading libpcap has no preconditions, and each field has the type that its
        // headers declare for that function.
        unsafe {
            let library = Library::new(name)?;
            Ok(Self {
                open_dead: *library.get("pcap_open_dead")?,
                compile: *library.get("pcap_compile")?,
                geterr: *library.get("pcap_geterr")?,
                close: *library.get("pcap_close")?,
                freecode: *library.get("pcap_freecode")?,
                filter: *library.get("bpf_filter")?,
                _library: library,
            })
        }
    }
}

/// Says which Ethernet frames are wanted.
pub struct Filter {
    steps: Vec<libc::sock_filter>,
    pcap: Libpcap,
}

impl Filter {
    /// The outer error is the host's lack of libpcap, and the inner one a fault in the expression.
    pub fn compile(expression: &str) -> Result<Result<Self, Fault>, HostError> {
        let missing = || {
            let remedy = "install it (`sudo apt-get install libpcap0.8`), or filter in Wireshark";
            HostError::new("a filter expression needs libpcap, which is not here", remedy)
        };
        let pcap = LIBRARIES.into_iter().find_map(|name| Libpcap::load(name).ok());
        let pcap = pcap.ok_or_else(missing)?;
        let Ok(text) = CString::new(expression) else {
            return Ok(Err(Fault::new("the expression holds a zero byte")));
        };
        // SAFETY: the handle is used between its opening and its closing, and the steps are copied
        // before they are freed.
        let steps = unsafe {
            let handle = (pcap.open_dead)(ETHERNET, LONGEST_FRAME);
            if handle.is_null() {
                return Err(missing());
            }
            let mut compiled = Compiled { length: 0, steps: std::ptr::null_mut() };
            let status =
                (pcap.compile)(handle, &raw mut compiled, text.as_ptr(), 1, UNKNOWN_NETMASK);
            let steps = if status == 0 {
                let steps =
                    std::slice::from_raw_parts(compiled.steps, compiled.length as usize).to_vec();
                (pcap.freecode)(&raw mut compiled);
                Ok(steps)
            } else {
                Err(Fault::new(CStr::from_ptr((pcap.geterr)(handle)).to_string_lossy()))
            };
            (pcap.close)(handle);
            steps
        };
        Ok(steps.map(|steps| Self { steps, pcap }))
    }

    /// Whether a frame is wanted.
    pub fn passes(&self, frame: &[u8]) -> bool {
        let length = frame.len() as u32;
        // SAFETY: the steps are libpcap's own, and it reads no more of the frame than its length.
        unsafe { (self.pcap.filter)(self.steps.as_ptr(), frame.as_ptr(), length, length) != 0 }
    }
}
