//! Capture filters in tcpdump's language.
//!
//! libpcap is opened only when one is asked for, so that emud builds and runs without it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use emud_world::Fault;

use crate::HostError;

/// Debian keeps an old number for it.
const LIBRARIES: [&CStr; 3] = [c"libpcap.so.1", c"libpcap.so.0.8", c"libpcap.so"];
const ETHERNET: c_int = 1;
const LONGEST_FRAME: c_int = 65_535;
const UNKNOWN_NETMASK: u32 = u32::MAX;

/// `struct bpf_program`.
#[repr(C)]
struct Compiled {
    length: u32,
    steps: *mut libc::sock_filter,
}

type Open = unsafe extern "C" fn(c_int, c_int) -> *mut c_void;
type Compile = unsafe extern "C" fn(*mut c_void, *mut Compiled, *const c_char, c_int, u32) -> c_int;
type LastError = unsafe extern "C" fn(*mut c_void) -> *const c_char;
type Close = unsafe extern "C" fn(*mut c_void);
type Free = unsafe extern "C" fn(*mut Compiled);
type Run = unsafe extern "C" fn(*const libc::sock_filter, *const u8, u32, u32) -> u32;

/// Says which Ethernet frames are wanted.
pub struct Filter {
    steps: Vec<libc::sock_filter>,
    run: Run,
}

impl Filter {
    /// The outer error is the host's lack of libpcap, and the inner one a fault in the expression.
    pub fn compile(expression: &str) -> Result<Result<Self, Fault>, HostError> {
        let lack = || {
            let remedy = "install it (`sudo apt-get install libpcap0.8`), or filter in Wireshark";
            HostError::new("a filter expression needs libpcap, which is not here", remedy)
        };
        // SAFETY: the name is a C string. The library is never closed, so its functions stay.
        let load = |name: &CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        let library = LIBRARIES.into_iter().map(load).find(|it| !it.is_null()).ok_or_else(lack)?;
        // SAFETY: the handle is an open library's, and the name is a C string.
        let find = |name: &CStr| unsafe { libc::dlsym(library, name.as_ptr()) };
        let names = [
            c"pcap_open_dead",
            c"pcap_compile",
            c"pcap_geterr",
            c"pcap_close",
            c"pcap_freecode",
            c"bpf_filter",
        ];
        let found = names.map(find);
        if found.iter().any(|function| function.is_null()) {
            return Err(lack());
        }
        let Ok(text) = CString::new(expression) else {
            return Ok(Err(Fault::new("the expression holds a zero byte")));
        };
        // SAFETY: each function has the type that libpcap's headers declare. The handle is used
        // between its opening and its closing, and the steps are copied before they are freed.
        unsafe {
            use std::mem::transmute;
            let handle = transmute::<*mut c_void, Open>(found[0])(ETHERNET, LONGEST_FRAME);
            if handle.is_null() {
                return Err(lack());
            }
            let mut compiled = Compiled { length: 0, steps: std::ptr::null_mut() };
            let compile = transmute::<*mut c_void, Compile>(found[1]);
            let outcome = if compile(handle, &raw mut compiled, text.as_ptr(), 1, UNKNOWN_NETMASK)
                == 0
            {
                let steps =
                    std::slice::from_raw_parts(compiled.steps, compiled.length as usize).to_vec();
                transmute::<*mut c_void, Free>(found[4])(&raw mut compiled);
                Ok(Self { steps, run: transmute::<*mut c_void, Run>(found[5]) })
            } else {
                let cause = CStr::from_ptr(transmute::<*mut c_void, LastError>(found[2])(handle));
                Err(Fault::new(cause.to_string_lossy()))
            };
            transmute::<*mut c_void, Close>(found[3])(handle);
            Ok(outcome)
        }
    }

    /// Whether a frame is wanted.
    pub fn passes(&self, frame: &[u8]) -> bool {
        let length = frame.len() as u32;
        // SAFETY: the steps are libpcap's own, and it reads no more of the frame than its length.
        unsafe { (self.run)(self.steps.as_ptr(), frame.as_ptr(), length, length) != 0 }
    }
}
