"""Histories of a small C program whose cost is known, for tests and benchmarks of experiments."""
from harness import Repository

BUILD_COMMAND = "gcc -O2 -g shop.c -o shop"
SOURCE = """\
static volatile unsigned long sink;

static inline __attribute__((always_inline)) void churn(long thousands)
{{
    unsigned long state = sink;

    for (long i = 0; i < 1000 * thousands; i++)
        state = state * 6364136223846793005 + (state >> 29) + 1;
    sink = state;
}}

__attribute__((noipa)) static void take_order(void)
{{
    churn({order});
}}

__attribute__((noipa)) static void find_product(void)
{{
    churn({product});
}}

__attribute__((noipa)) static void write_receipt(void)
{{
    sink = {receipt};
}}

int main(void)
{{
    take_order();
    find_product();
    write_receipt();
    return 0;
}}
"""


def shop_source(order=8000, product=2000, receipt=0):
    """A run takes about 2 ms for each thousand of order and product."""
    return SOURCE.format(order=order, product=product, receipt=receipt)


def shop_history(path, commits, culprit, slower, unbuildable=None):
    """Returns the repository and its hashes. Number 0 is the good end, before all the commits."""
    repo = Repository(path)
    hashes = []
    for number in range(commits + 1):
        source = shop_source(receipt=number, **(slower if number >= culprit else {}))
        source += "#error unfinished\n" if number == unbuildable else ""
        hashes.append(repo.commit({"shop.c": source}, f"Change {number}"))
    return repo, hashes
