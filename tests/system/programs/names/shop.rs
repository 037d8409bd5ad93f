extern "C" {
    fn mark(functions: *const u8);
}

macro_rules! mark {
    ($functions:literal) => {
        unsafe {
            mark(concat!($functions, "\0").as_ptr());
            std::arch::asm!("nop");
        }
    };
}

mod cart {
    use super::mark;

    pub struct Cart<T>(pub T);
    pub trait Count { fn size(&self); }
    pub trait Weigh { fn size(&self); }

    impl<T> Cart<T> {
        #[inline(never)]
        pub fn total(&self) {
            tax();
            mark!("shop::cart::Cart::total");
        }
    }

    impl<T> Count for Cart<T> {
        #[inline(never)]
        fn size(&self) { mark!("shop::cart::Cart::size|as shop::cart::Count"); }
    }

    impl<T> Weigh for Cart<T> {
        #[inline(never)]
        fn size(&self) { mark!("shop::cart::Cart::size|as shop::cart::Weigh"); }
    }

    #[inline(always)]
    fn tax() { mark!("shop::cart::Cart::total;shop::cart::tax"); }
}

#[inline(never)]
fn ship() {
    let pack: &dyn Fn(u8) = &|_| mark!("shop::ship");
    unsafe { std::ptr::read_volatile(&pack)(1) };
    mark!("shop::ship");
}

fn main() {
    let cart = cart::Cart(1u8);
    cart.total();
    cart::Cart(2.5f64).total();
    cart::Count::size(&cart);
    cart::Weigh::size(&cart);
    ship();
}
