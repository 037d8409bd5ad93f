"""Usage: subject.py SITUATION [SECONDS]. Spends that much CPU time in a known way."""
import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[2]) if sys.argv[2:] else 0.4


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(3000):
            pass


class Shop:
    def large(self, seconds):
        spin(seconds)

    @staticmethod
    def small(seconds):
        spin(seconds)


def split():
    for _ in range(10):
        Shop().large(SECONDS * 0.075)
        Shop.small(SECONDS * 0.025)


def in_thread():
    spin(SECONDS)


def in_generator():
    spin(SECONDS)
    yield


async def in_coroutine():
    await asyncio.sleep(0)
    spin(SECONDS)


async def in_task():
    await in_coroutine()


def in_child():
    spin(SECONDS)


def größe_量():
    spin(SECONDS)


def in_library():
    data, end = os.urandom(1 << 20), time.thread_time() + SECONDS
    while time.thread_time() < end:
        zlib.compress(data)


def in_kernel():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        os.urandom(1 << 18)


def in_callback():
    spin(SECONDS)


def through_c():
    ctypes.CDLL(sys.argv[3]).call_back(ctypes.CFUNCTYPE(None)(in_callback))


def everything():
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    list(in_generator())
    asyncio.run(in_task())
    if not os.fork():
        in_child()
        os._exit(0)
    os.wait()
    [größe_量() for _ in "1"]
    in_library()
    in_kernel()
    through_c()


def descend(depth):
    return descend(depth - 1) if depth else spin(SECONDS)


def deep():
    descend(400)


def too_deep():
    sys.setrecursionlimit(5000)
    descend(2000)


def reuse(file="<string>"):
    """Functions of one shape, each of which is freed before the next is made."""
    for _ in range(50):
        for name, caller in (("first", Shop().large), ("other", Shop.small)):
            scope = {"caller": caller}
            exec(compile(f"def {name}(): caller({SECONDS / 100})", file, "exec"), scope)
            scope.pop(name)()


def reuse_as_source():
    reuse("made.py")


def paused():
    print("ready", flush=True)
    sys.stdin.read()
    split()


globals()[sys.argv[1]]()
