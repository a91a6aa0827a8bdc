//! An allocator that a simulation switches on, since the system's takes a quarter of its time.
//!
//! Every node is this same executable, and the quick allocators on offer would cost each of a
//! thousand processes memory from the start. Until it is switched on, this one is the system's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Blocks are multiples of this, and so aligned.
const GRAIN: usize = 16;
/// Anything larger is left to the system.
const LARGEST: usize = 256 << 10;
const CLASSES: usize = class_of(LARGEST) + 1;
/// Blocks of one size are cut from the region about this much at a time.
const SLAB: usize = 16 << 10;
const CACHE_LINE: usize = 64;
/// Address space only: pages are taken as they are touched.
const REGION: u64 = 64 << 30;

static START: AtomicUsize = AtomicUsize::new(0);
/// 0 until the pool is switched on.
static LENGTH: AtomicUsize = AtomicUsize::new(0);
static USED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// For each size, the first free block. Each free block begins with a pointer to the next.
    static FREE: [Cell<*mut u8>; CLASSES] = const { [const { Cell::new(ptr::null_mut()) }; CLASSES] };
}

/// Sizes go up by a grain at first, and then by four steps to a doubling.
const fn class_of(size: usize) -> usize {
    let grains = (size - 1) / GRAIN;
    let shift = (grains | 4).ilog2() as usize - 2;
    4 * shift + (grains >> shift)
}

const fn size_of_class(class: usize) -> usize {
    let shift = (class / 4).saturating_sub(1);
    ((class - 4 * shift + 1) << shift) * GRAIN
}

/// The global allocator: free lists by size, over huge pages.
///
/// A block is only ever reused for its own size, and by the thread that freed it. That suits one
/// thread in a steady state, and nothing else.
pub struct Pool;

impl Pool {
    /// Serves small requests from the pool from now on, if the host grants the address space.
    pub fn switch_on() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            let length = usize::try_from(REGION).unwrap_or(512 << 20);
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: a new anonymous mapping, wherever the kernel likes, overlaps nothing.
            let start = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
            if start != libc::MAP_FAILED {
                // SAFETY: the range has just been mapped, and the advice changes no content.
                unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
                START.store(start.expose_provenance(), Ordering::Relaxed);
                LENGTH.store(length, Ordering::Release);
            }
        });
    }

    fn serves(layout: Layout) -> bool {
        layout.size() <= LARGEST && layout.align() <= GRAIN && LENGTH.load(Ordering::Acquire) > 0
    }

    fn owns(block: *mut u8) -> bool {
        let length = LENGTH.load(Ordering::Acquire);
        block.addr().wrapping_sub(START.load(Ordering::Relaxed)) < length
    }

    /// Cuts a slab into a list of free blocks. Null if the region is used up.
    #[cold]
    fn cut(class: usize) -> *mut u8 {
        let size = size_of_class(class);
        let count = (SLAB / size).max(1);
        // With an odd number of lines, the same place in many large blocks falls into different sets
        // of the cache, as in Bonwick's slab colouring (1994).
        let lines = (count * size).div_ceil(CACHE_LINE) | 1;
        let take = |used: usize| {
            Some(used + lines * CACHE_LINE).filter(|end| *end <= LENGTH.load(Ordering::Acquire))
        };
        let Ok(offset) = USED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) else {
            return ptr::null_mut();
        };
        let first = START.load(Ordering::Relaxed) + offset;
        (0..count).rev().fold(ptr::null_mut(), |next, number| {
            let block = ptr::with_exposed_provenance_mut::<u8>(first + number * size);
            // SAFETY: the block is in a slab that no other thread was given, and is aligned.
            unsafe { block.cast::<*mut u8>().write(next) };
            block
        })
    }
}

// Its methods are not inlined, so that they are compiled here, where code is optimised for speed.
//
// SAFETY: a block of the region is at least as large and as aligned as its layout asks, and is
// either on one thread's free list or with its owner. Every other block is the system's throughout.
unsafe impl GlobalAlloc for Pool {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if Self::serves(layout) {
            let class = class_of(layout.size());
            let listed = FREE.with(|free| free[class].get());
            let block = if listed.is_null() { Self::cut(class) } else { listed };
            if !block.is_null() {
                // SAFETY: a free block begins with a pointer.
                FREE.with(|free| free[class].set(unsafe { block.cast::<*mut u8>().read() }));
                return block;
            }
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if Self::owns(block) {
            let next = FREE.with(|free| free[class_of(layout.size())].replace(block));
            // SAFETY: the caller has given the block up, and it has room for a pointer.
            unsafe { block.cast::<*mut u8>().write(next) };
        } else {
            // SAFETY: what is not in the region came from the system, with this layout.
            unsafe { System.dealloc(block, layout) };
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a block is written only within its size.
        unsafe {
            if !Self::serves(layout) {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a layout and that `block` has `layout`. The
        // copy is between two live blocks, and within both.
        unsafe {
            if !Self::owns(block) {
                return System.realloc(block, layout, size);
            }
            if size <= LARGEST && class_of(size) == class_of(layout.size()) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_class_that_holds_it() {
        for size in 1..=LARGEST {
            let class = class_of(size);
            assert!(size_of_class(class) >= size && size_of_class(class).is_multiple_of(GRAIN));
            assert!(class == 0 || size_of_class(class - 1) < size, "{size}");
        }
    }

    #[test]
    fn blocks_keep_their_bytes_as_they_grow_and_shrink_and_others_come_and_go() {
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        // SAFETY: each block is used within its size, and is given back once with its layout.
        unsafe {
            let mut blocks = vec![(Pool.alloc_zeroed(layout(1)), 1, 0_u8); 1];
            Pool::switch_on();
            for step in 1..3000_usize {
                let size = 1 + step * step * 7919 % if step % 9 == 0 { 2 * LARGEST } else { 300 };
                let (old, was, mark) = blocks.swap_remove(step % blocks.len());
                let block = Pool.realloc(old, layout(was), size);
                let kept = std::slice::from_raw_parts(block, size.min(was));
                assert!(kept.iter().all(|byte| *byte == mark), "{was} to {size}");
                block.write_bytes(step as u8, size);
                blocks.push((block, size, step as u8));
                if step % 3 == 0 {
                    blocks.push((Pool.alloc_zeroed(layout(size)), size, 0));
                }
            }
            assert!(blocks.iter().filter(|(block, ..)| Pool::owns(*block)).count() > 500);
            for (block, size, _) in blocks {
                Pool.dealloc(block, layout(size));
            }
        }
    }
}
