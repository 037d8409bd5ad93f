package main

import tax "example.com/shop/tax.v2"

type Cart struct{ items int }

//go:noinline
func (c *Cart) Total() {
	price()
	tax.Mark("main.Cart.Total")
}

//go:noinline
func (c Cart) Size() { tax.Mark("main.Cart.Size") }

func price() { round() }

func round() { tax.Mark("main.Cart.Total;main.price;main.round") }

//go:noinline
func Sum[T int | float64](a T) T {
	tax.Mark("main.Sum")
	return a + a
}

var later func()

//go:noinline
func ship() {
	later = func() { tax.Mark("main.ship") }
	later()
}

// In C, main.cold would be a piece of main.
//
//go:noinline
func cold() { tax.Mark("main.cold") }

func main() {
	cart := Cart{}
	cart.Total()
	cart.Size()
	Sum(1)
	Sum(1.5)
	ship()
	cold()
	tax.Add()
}
