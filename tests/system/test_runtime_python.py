"""CPython's functions in stacks, on Debian's build and on conda-forge's of each version."""
import gzip
import re
import struct
import subprocess

from harness import ROOT, Case, needs_mounts, needs_root
from runtimes import CONDA_VERSIONS, DEBIAN_PYTHON, SUBJECTS, RuntimeCase, conda_python
from sampling import build, message

SUBJECT = SUBJECTS / "subject.py"
# The agent's table against the headers. Fields that a version does not use are left out.
LAYOUT_CHECK = r"""
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#include "agent/runtime/python_layouts.h"
#define SAME(ours, theirs) if ((ours) != (theirs)) printf("%s is %zu\n", #ours, (size_t)(theirs))
#define AT(field, type, member) SAME(layout->field, offsetof(type, member))
int main(void)
{
    const struct python_layout *layout = python_layout_of(PY_MINOR_VERSION);
    PyASCIIObject text = { .state = { .kind = 4, .compact = 1, .ascii = 1 } };
    unsigned char state = *(unsigned char *)&text.state;

    SAME(PYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
    SAME(PYTHON_TYPE_BASIC_SIZE, offsetof(PyTypeObject, tp_basicsize));
    SAME(PYTHON_TYPE_FLAGS, offsetof(PyTypeObject, tp_flags));
    SAME(PYTHON_TYPE_IS_STRING, Py_TPFLAGS_UNICODE_SUBCLASS);
    SAME(PYTHON_STRING_LENGTH, offsetof(PyASCIIObject, length));
    SAME(PYTHON_STRING_STATE, offsetof(PyASCIIObject, state));
    SAME(PYTHON_STATE_WIDTH(state), 4);
    SAME(state & ~(7 << 2), PYTHON_STATE_COMPACT | PYTHON_STATE_ASCII);
    SAME(layout->ascii_bytes, sizeof(PyASCIIObject));
    SAME(layout->compact_bytes, sizeof(PyCompactUnicodeObject));
    AT(thread_id, PyThreadState, thread_id);
    AT(code_line, PyCodeObject, co_firstlineno);
    AT(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION == 10
    SAME(layout->code_bytes, sizeof(PyCodeObject));
    AT(code_name, PyCodeObject, co_name);
    AT(thread_frame, PyThreadState, frame);
    AT(cframe_previous, CFrame, previous);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_previous, PyFrameObject, f_back);
#else
    AT(code_bytes, PyCodeObject, co_code_adaptive);
    AT(code_name, PyCodeObject, co_qualname);
    AT(frame_previous, _PyInterpreterFrame, previous);
    AT(frame_bytes, _PyInterpreterFrame, localsplus);
#endif
#if PY_MINOR_VERSION <= 12
    AT(thread_cframe, PyThreadState, cframe);
#else
    AT(thread_frame, PyThreadState, current_frame);
    AT(frame_code, _PyInterpreterFrame, f_executable);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(cframe_previous, _PyCFrame, previous);
    AT(frame_code, _PyInterpreterFrame, f_code);
#endif
#if PY_MINOR_VERSION == 11
    AT(frame_mark, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION > 11
    AT(frame_mark, _PyInterpreterFrame, owner);
    SAME(layout->least_mark, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
    puts("checked");
}
"""
KEYS_CHECK = r"""
#include <pthread.h>
int main(void)
{
    char *self = (char *)pthread_self();
    pthread_key_t key;

    pthread_key_create(&key, 0);
    pthread_key_create(&key, 0);
    pthread_setspecific(key, &key);
#ifdef __GLIBC__
    return ((void **)(self + GLIBC_THREAD_KEYS))[2 * key + 1] != &key;
#else
    return (*(void ***)(self + MUSL_THREAD_KEYS))[key] != &key;
#endif
}
"""


def for_each_python(test):
    """Makes a test of each, which gets the interpreter's path."""
    def for_all(self):
        for version in (None, *CONDA_VERSIONS):
            with self.subTest(version or "Debian's"):
                test(self, conda_python(version) if version else DEBIAN_PYTHON)
    return for_all


class Layouts(Case):
    def run_c(self, source, *flags, compiler="gcc"):
        program = self.work / "check"
        subprocess.run([compiler, "-w", "-xc", "-", *flags, "-o", program], input=source, text=True,
                       check=True)
        return subprocess.check_output(program, text=True)

    @for_each_python
    def test_offsets_are_those_of_the_headers(self, python):
        include = subprocess.check_output(
            [python, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"],
            text=True)
        self.assertEqual(self.run_c(LAYOUT_CHECK, "-I", ROOT, "-I", include, "-I",
                                    include + "/internal"), "checked\n")

    def test_both_c_libraries_keep_thread_keys_where_bpf_looks(self):
        defines = "".join(re.findall(r"#define \w+_THREAD_KEYS .*\n",
                                     (ROOT / "bpf/x86_64.h").read_text()))
        for compiler in "gcc", "musl-gcc":
            self.assertEqual(self.run_c(defines + KEYS_CHECK, compiler=compiler), "")


@needs_root
class Stacks(RuntimeCase):
    def agent(self, *arguments, **options):
        """A new process lacks names until the agent has had a turn, so other work must wait."""
        return super().agent(*arguments, prefix=("nice", "-n", "-15"), **options)

    def run_subject(self, *command):
        """Unnamed, since naming an interpreter's own functions takes longer than sampling it."""
        return self.sample(self.hold(*command))

    @for_each_python
    def test_functions_stand_among_native_and_kernel_frames(self, python):
        library = build("runtimes/callback.c", "-shared", "-fPIC")
        profile = self.run_subject(python, SUBJECT, "everything", 0.08, library)
        top = "<module>", "everything"
        for anchor, *path in (
                ("in_thread", "Thread._bootstrap", "Thread.run", "in_thread", "spin"),
                ("in_generator", *top, "in_generator", "spin"),
                ("in_coroutine", *top, "BaseEventLoop._run_once", "in_task", "in_coroutine"),
                ("in_child", *top, "in_child", "spin"),
                ("größe_量", *top, "größe_量", "spin"),
                ("in_kernel", *top, "in_kernel", "libc.so.6", "do_syscall_64"),
                ("in_callback", "libc.so.6", *top, "through_c", "callback", "in_callback")):
            self.assert_mostly(profile, anchor, *path, at_least=0.85)
        self.assertTrue(any("in_library" in stack and stack[-1].startswith("libz.so")
                            for stack, *_ in profile.samples), profile.summary())
        self.assertGreater(profile.complete, 0.98, profile.summary())
        self.assertLess(profile.counters["runtime_unreadable"], 0.05 * profile.count)

    def test_three_quarters_and_a_quarter(self):
        self.HZ = 4999
        profile = self.record(DEBIAN_PYTHON, SUBJECT, "split", 1.3)
        self.assert_split(profile, "Shop.large", "Shop.small")
        self.assertLess(profile.share("_PyEval_EvalFrameDefault"), 0.02)
        self.assert_mostly(profile, "spin", "Py_RunMain", "PyEval_EvalCode", "<module>", "split")

    def test_files_and_lines(self):
        self.record(conda_python("3.10"), SUBJECT, "split", 0.1)
        self.stackshift("import", "--data", self.data, "--service", "shop", "--release", "1",
                        "--host", "a", self.work / "profile")
        row, = (row for row in self.ask("top", "--data", self.data, "--limit", 0)
                if row["function"] == "Shop.small")
        self.assertEqual((row["file"], row["variant"]), (str(SUBJECT), "subject.py"))
        profile = message(gzip.decompress((self.work / "profile").read_bytes()))
        lines = {sum(function[5]) for function in map(message, profile[5])
                 if profile[6][function[2][0]] == b"Shop.small"}
        self.assertEqual(lines, {SUBJECT.read_text().splitlines().index("    @staticmethod") + 1})

    def test_a_process_that_was_there_before_the_agent(self):
        profile = self.sample(self.start_paused(DEBIAN_PYTHON, SUBJECT, "paused"))
        self.assertGreater(profile.share("paused", "split", "spin"), 0.7, profile.summary())

    def test_short_lived_processes_are_named_from_their_first_sample(self):
        self.HZ = 97
        profile = self.run_subject("sh", "-c", 'for i in $(seq 40); do "$@"; done', "sh",
                                   DEBIAN_PYTHON, "-S", "-c", "def work():\n  sum(range(2000000))\n"
                                   "work()")
        self.assertGreater(profile.share("<module>", "work"), 0.4, profile.summary())
        self.assertLess(profile.counters["runtime_unreadable"], 20)

    def test_a_freed_function_does_not_lend_its_name_to_the_next(self):
        self.assert_no_name_is_lent(self.run_subject(DEBIAN_PYTHON, SUBJECT, "reuse", 0.3))

    @for_each_python
    def test_nor_once_names_are_known_by_their_keys(self, python):
        """This runs for long enough, and its functions claim to come from a file."""
        profile = self.run_subject(python, SUBJECT, "reuse_as_source", 3.5)
        self.assert_no_name_is_lent(profile)
        self.assertLess(profile.counters["runtime_unreadable"], 0.01 * profile.count)

    def assert_no_name_is_lent(self, profile):
        self.assert_mostly(profile, "first", "reuse", "first", "Shop.large", at_least=0.95)
        self.assert_mostly(profile, "other", "reuse", "other", "Shop.small", at_least=0.95)
        self.assertEqual(profile.share("first", "Shop.small"), 0)
        self.assertEqual(profile.share("other", "Shop.large"), 0)

    def test_deep_recursion_keeps_its_root_until_the_limit(self):
        profile = self.run_subject(DEBIAN_PYTHON, SUBJECT, "deep", 0.1)
        self.assert_mostly(profile, "spin", "<module>", "deep", *["descend"] * 401, "spin")
        profile = self.run_subject(DEBIAN_PYTHON, SUBJECT, "too_deep", 0.1)
        self.assert_mostly(profile, "spin", "[truncated]", *["descend"] * 1000, "spin")

    @needs_mounts
    def test_in_a_container(self):
        """Its source is only in its own namespace, and 3.10 needs that for the classes' names."""
        script = 'mount -t tmpfs none "$1" && cp "$2" "$1" && exec "$3" "$1/subject.py" split 0.2'
        (self.work / "app").mkdir()
        profile = self.run_subject("unshare", "--mount", "--pid", "--fork", "sh", "-c", script,
                                   "sh", self.work / "app", SUBJECT, conda_python("3.10"))
        self.assert_mostly(profile, "Shop.large", "split", "Shop.large", "spin")

    def test_an_unknown_version_or_build_gives_native_frames_and_a_count(self):
        """3.12 is known, but not with the size that this build's objects have."""
        original = DEBIAN_PYTHON.read_bytes()
        version = int(subprocess.check_output([DEBIAN_PYTHON, "-c",
                                               "import sys; print(sys.hexversion)"]))
        python = self.work / "python3"
        for minor in 99, 12:
            python.write_bytes(original.replace(struct.pack("<Q", version),
                                                struct.pack("<Q", 0x030000f0 | minor << 16)))
            python.chmod(0o755)
            profile = self.run_subject(python, SUBJECT, "split", 0.1)
            self.assertEqual(profile.share("split") + profile.share("<module>"), 0)
            self.assertGreater(profile.counters["runtime_unsupported"], 0.8 * profile.count)
            self.assert_complete(profile)
