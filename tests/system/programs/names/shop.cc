#include "mark.h"

namespace shop
{
struct Item {
	APART Item()
	{
		MARK("shop::Item::Item");
	}
	APART virtual ~Item()
	{
		MARK("shop::Item::~Item");
	}
};

struct Cart : virtual Item {
	APART Cart()
	{
		MARK("shop::Cart::Cart");
	}
	APART void add(int)
	{
		MARK("shop::Cart::add|(int)");
	}
	APART void add(const char *) const
	{
		MARK("shop::Cart::add|(char const*) const");
	}
	INLINED void operator<<(int)
	{
		MARK("main;shop::Cart::operator<<");
	}
};

/* Makes the compiler emit Cart's second constructor, the one for a base class. */
struct Basket : Cart {
};

template <class T> APART T sum(T a)
{
	MARK("shop::sum");
	return a + a;
}

template <class T> struct Box {
	APART void open()
	{
		MARK("shop::Box::open");
	}
};

namespace
{
struct Ledger {
	static INLINED void round()
	{
		MARK("shop::post|(unsigned long, shop::Cart const&);shop::Ledger::round");
	}
};

APART void post(unsigned long, const Cart &)
{
	Ledger::round();
}

template <char Sign> struct Rule {
	APART static void match()
	{
		MARK("shop::Rule::match");
	}
};

APART void post(double)
{
	MARK("shop::post|(double)");
}
} // namespace

APART void ship(int count)
{
	auto pack = [](int) APART { MARK("shop::ship"); };

	pack(count);
	MARK("shop::ship");
}
} // namespace shop

int main(int argc, char **)
{
	shop::Cart cart;
	shop::Basket basket;

	cart.add(argc);
	cart.add("pear");
	cart << argc;
	shop::sum(argc);
	shop::sum(1.5 * argc);
	shop::Box<int>().open();
	shop::Box<shop::Box<char>>().open();
	shop::post(argc, cart);
	shop::post(0.5 * argc);
	shop::Rule<'>'>::match();
	shop::Rule<'('>::match();
	shop::ship(argc);
}
