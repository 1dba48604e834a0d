//! The library as a WebAssembly module. web/worker.ts is its only caller.
//!
//! A request and its answer each pass through two buffers that this side owns: one of JSON, and one of bytes.

use std::cell::RefCell;
use std::mem::take;

use isaloom::playground::Workbench;

thread_local! {
    static WORKBENCH: RefCell<Workbench> = RefCell::default();
    static BUFFERS: RefCell<[Vec<u8>; 2]> = RefCell::default();
}

/// Makes a buffer `len` bytes long, for the caller to fill. Returns whether there was room.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(buffer: usize, len: usize) -> bool {
    let mut bytes = Vec::new();
    let has_room = bytes.try_reserve_exact(len).is_ok();
    bytes.resize(if has_room { len } else { 0 }, 0);
    BUFFERS.with_borrow_mut(|buffers| buffers[buffer] = bytes);
    has_room
}

/// Where a buffer is in the module's memory.
#[unsafe(no_mangle)]
pub extern "C" fn address(buffer: usize) -> *mut u8 {
    BUFFERS.with_borrow_mut(|buffers| buffers[buffer].as_mut_ptr())
}

/// How many bytes a buffer has.
#[unsafe(no_mangle)]
pub extern "C" fn length(buffer: usize) -> usize {
    BUFFERS.with_borrow(|buffers| buffers[buffer].len())
}

/// Replaces the request in the buffers by its answer.
#[unsafe(no_mangle)]
pub extern "C" fn answer() {
    let [request, bytes] = BUFFERS.with_borrow_mut(take);
    let answer = WORKBENCH.with_borrow_mut(|workbench| workbench.answer(&request, bytes));
    BUFFERS.set([answer.json, answer.bytes]);
}
