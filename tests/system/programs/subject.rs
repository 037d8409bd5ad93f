// Usage: subject SECONDS. Three quarters go to heavy, on a thread, and the rest to light.
const CLOCK_THREAD_CPUTIME_ID: i32 = 3;

extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn cpu_seconds() -> f64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time[0] as f64 + time[1] as f64 / 1e9
}

#[inline(always)]
fn burn(seconds: f64) {
    let end = cpu_seconds() + seconds;
    while cpu_seconds() < end {
        (0..10_000).for_each(|_| std::hint::spin_loop());
    }
}

#[inline(never)]
fn heavy(seconds: f64) {
    burn(seconds * 0.75)
}

#[inline(never)]
fn light(seconds: f64) {
    burn(seconds * 0.25)
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    std::thread::spawn(move || heavy(seconds)).join().unwrap();
    light(seconds);
}
