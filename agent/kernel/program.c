#include "agent/kernel/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "agent/kernel/requirements.h"
#include "agent/limits.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "bpf/sampler.skel.h"

struct program {
	struct sampler_bpf *bpf;
	struct ring_buffer *ring;
	sample_handler *handle;
	void *context;
};

DEFINE_AUTO(program, struct program, program_free)

void pids_clear(struct pids *pids)
{
	free(pids->each.items);
	*pids = (struct pids){};
}

__attribute__((format(printf, 2, 0))) static int log_libbpf(enum libbpf_print_level level,
							    const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	for (char *rest = text, *line; (line = text_next_line(&rest));)
		log_debug("%s", line);
	return 0;
}

static int on_record(void *context, void *record, size_t size)
{
	struct program *program = context;
	struct sample sample;

	if (!sample_parse(record, size, &sample))
		return 0;
	return program->handle(program->context, &sample) ? 0 : -EINTR;
}

static int run_once(const struct bpf_program *function)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(function), &options);
}

static int load(struct sampler_bpf *bpf, const struct program_options *options, bool reads_python)
{
	enum scope_kind scope = options->scope;
	int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count < 0)
		return cpu_count;
	bpf->rodata->scope = scope;
	bpf->rodata->ring_bytes = options->ring_bytes;
	bpf->rodata->stack_pages = options->stack_pages;
	bpf->rodata->reads_python = reads_python;
	bpf_map__set_max_entries(bpf->maps.ring, options->ring_bytes);
	bpf_map__set_value_size(bpf->maps.drafts, RECORD_MAX_BYTES(options->stack_pages));
	bpf_map__set_max_entries(bpf->maps.drafts, cpu_count);
	/* Each CPU may hold back 128 free entries of an LRU map. */
	bpf_map__set_max_entries(bpf->maps.policies, AGENT_MAX_PROCESSES + 128 * cpu_count);
	bpf_map__set_max_entries(bpf->maps.pythons, AGENT_MAX_PROCESSES + 128 * cpu_count);
	bpf_program__set_autoload(bpf->progs.on_fork, scope == SCOPE_PIDS);
	bpf_program__set_autoload(bpf->progs.list_family, scope == SCOPE_PIDS);
	return sampler_bpf__load(bpf) ?: run_once(bpf->progs.learn_namespace);
}

static int open_and_load(struct program *program, const struct program_options *options,
			 bool reads_python)
{
	sampler_bpf__destroy(program->bpf);
	program->bpf = sampler_bpf__open();
	return program->bpf ? load(program->bpf, options, reads_python) : -errno;
}

/* A verifier that refuses the part for Python must not cost the host its native stacks. */
static int load_what_passes(struct program *program, const struct program_options *options)
{
	int refusal = open_and_load(program, options, true);
	int err = refusal ? open_and_load(program, options, false) : 0;

	if (refusal && !err)
		log_warn("this kernel refuses the code that reads Python's frames (%s), so Python "
			 "shows native frames; --verbose gives the verifier's reason",
			 strerror(-refusal));
	return err;
}

int program_new(const struct program_options *options, struct program **out, struct error *error)
{
	AUTO(program) struct program *program = xcalloc(1, sizeof(*program));

	libbpf_set_print(log_libbpf);
	int err = load_what_passes(program, options);
	struct sampler_bpf *bpf = program->bpf;
	if (!err && options->scope == SCOPE_CGROUP)
		err = program_set_cgroup(program, options->cgroup_fd);
	if (!err)
		err = sampler_bpf__attach(bpf);
	if (err)
		return requirements_explain_bpf(err, error);

	program->ring = ring_buffer__new(bpf_map__fd(bpf->maps.ring), on_record, program, NULL);
	if (!program->ring)
		return error_from_errno(error, "cannot map a ring of %zu bytes",
					options->ring_bytes);
	*out = MOVE(program);
	return 0;
}

void program_free(struct program *program)
{
	if (!program)
		return;
	ring_buffer__free(program->ring);
	sampler_bpf__destroy(program->bpf);
	free(program);
}

int program_set_cgroup(struct program *program, int cgroup_fd)
{
	return bpf_map_update_elem(bpf_map__fd(program->bpf->maps.cgroup), &(int){ 0 }, &cgroup_fd,
				   BPF_ANY);
}

int program_tick_fd(const struct program *program)
{
	return bpf_program__fd(program->bpf->progs.on_tick);
}

void program_set_weight(struct program *program, int64_t weight_ns)
{
	__atomic_store_n(&program->bpf->bss->weight_ns, weight_ns, __ATOMIC_RELAXED);
}

void program_set_policy(struct program *program, pid_t pid, const struct policy *policy)
{
	bpf_map_update_elem(bpf_map__fd(program->bpf->maps.policies), &pid, policy, BPF_ANY);
}

void program_set_python(struct program *program, pid_t pid, const struct python_layout *layout,
			bool is_guess)
{
	bpf_map_update_elem(bpf_map__fd(program->bpf->maps.pythons), &pid, layout,
			    is_guess ? BPF_NOEXIST : BPF_ANY);
}

__u64 *program_known_codes(struct program *program)
{
	return program->bpf->bss->known_codes;
}

void program_forget_exclusions(struct program *program)
{
	int fd = bpf_map__fd(program->bpf->maps.policies);
	AUTO_CLEAR(pids) struct pids excluded = {};
	struct policy policy;
	pid_t pid;

	/* Deleting an entry would send the walk back to the start. */
	for (pid_t *last = NULL; !bpf_map_get_next_key(fd, last, &pid); last = &pid)
		if (!bpf_map_lookup_elem(fd, &pid, &policy) && policy.flags & POLICY_EXCLUDE)
			*LIST_ADD(&excluded.each) = pid;
	LIST_EACH(each, &excluded.each)
		bpf_map_delete_elem(fd, each);
}

int program_wake_fd(const struct program *program)
{
	return ring_buffer__epoll_fd(program->ring);
}

void program_drain(struct program *program, sample_handler *handle, void *context)
{
	program->handle = handle;
	program->context = context;
	ring_buffer__consume(program->ring);
}

uint64_t program_lost_samples(const struct program *program)
{
	return __atomic_load_n(&program->bpf->bss->lost_samples, __ATOMIC_RELAXED);
}

uint64_t program_spent_ns(const struct program *program)
{
	return __atomic_load_n(&program->bpf->bss->spent_ns, __ATOMIC_RELAXED);
}

static __u64 *followed_word(const struct program *program, pid_t pid)
{
	return &program->bpf->bss->followed[(unsigned)pid % PID_LIMIT / 64];
}

void program_follow(struct program *program, pid_t pid, bool is_followed)
{
	__u64 bit = 1ull << pid % 64;

	if (is_followed)
		__atomic_fetch_or(followed_word(program, pid), bit, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(followed_word(program, pid), ~bit, __ATOMIC_SEQ_CST);
}

bool program_is_following(const struct program *program, pid_t pid)
{
	return __atomic_load_n(followed_word(program, pid), __ATOMIC_RELAXED) >> pid % 64 & 1;
}

int program_list_family(struct program *program, struct pids *out, struct error *error)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(program->bpf->links.list_family));
	pid_t found[1024];
	ssize_t size = -1;

	while (fd >= 0 && (size = read(fd, found, sizeof(found))) > 0)
		for (size_t i = 0; i < (size_t)size / sizeof(*found); i++)
			*LIST_ADD(&out->each) = found[i];
	return size < 0 ? error_from_errno(error, "cannot list the followed processes") : 0;
}

const char *program_name_kernel_address(struct program *program, uint64_t address)
{
	const char *name = program->bpf->bss->kernel_name;

	program->bpf->bss->kernel_address = address;
	if (run_once(program->bpf->progs.name_kernel_address) || !*name ||
	    text_starts_with(name, "0x"))
		return NULL;
	return name;
}
