// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/*
 * On each timer tick, copies what the agent needs to rebuild the running thread's stack. The scope
 * is checked before anything else is read. It has to pass the verifier of Linux 5.15.
 */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/draft.h"
#include "bpf/python_frames.h"
#include "bpf/x86_64.h"

/* The furthest that each section can start, which is what the verifier has to be shown. */
#define REGISTERS_AT_MOST (sizeof(struct record_header) + SECTION_BYTES(KERNEL_MAX_FRAMES * 8))
#define CHAIN_AT_MOST (REGISTERS_AT_MOST + SECTION_BYTES(sizeof(struct pt_regs)))
#define STACK_AT_MOST (CHAIN_AT_MOST + SECTION_BYTES(CHAIN_MAX_LINKS * sizeof(struct chain_link)))
_Static_assert(STACK_AT_MOST + SECTION_BYTES(8) <= RECORD_BYTES_BEFORE_STACK, "sections fit");

/* A candidate for the stack's top that is further away than this belongs to another stack. */
#define TOP_MAX_DISTANCE (1ull << 28)

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u32 scope;
const volatile __u64 ring_bytes;

__u64 weight_ns;
__u64 lost_samples;
__u64 spent_ns; /* in on_tick, on samples */
__u64 own_namespace;
__u32 own_level;
__u64 kernel_address;
char kernel_name[256];
/* A bit for each pid in scope. Every fork writes the child's bit, so exits need no hook. */
__u64 followed[PID_LIMIT / 64];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u32);
	__type(value, struct policy);
} policies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} cgroup SEC(".maps");

static __always_inline struct upid *pid_at_own_level(struct pid *pid)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       own_level * bpf_core_type_size(struct upid);
}

/* The thread's id as the agent sees it; 0 if it is outside the agent's pid namespace. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	if (!own_level)
		return task->pid;

	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	if (BPF_CORE_READ(pid, level) < own_level)
		return 0;
	struct upid *number = pid_at_own_level(pid);
	return (__u64)BPF_CORE_READ(number, ns) == own_namespace ? BPF_CORE_READ(number, nr) : 0;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return own_level ? visible_id(task->group_leader) : task->tgid;
}

static __always_inline __u64 *followed_word(__u32 pid)
{
	__u64 word = pid / 64;

	PIN(word);
	return &followed[word % (PID_LIMIT / 64)];
}

static __always_inline bool is_followed(__u32 pid)
{
	return *followed_word(pid) >> pid % 64 & 1;
}

/* This function and the next are global so that the verifier walks their loops only once. */
__noinline int add_frame_chain(__u64 at, __u64 frame)
{
	struct draft *draft = own_draft();
	__u64 count = 0;

	if (!draft || at > CHAIN_AT_MOST)
		return at;

	struct chain_link *links = (void *)draft + at + SECTION_BYTES(0);
	for (; count < CHAIN_MAX_LINKS - 1; count++) {
		if (!frame || bpf_probe_read_user(&links[count], sizeof(*links), (void *)frame))
			break;
		__u64 caller = links[count].frame;
		links[count].frame = frame;
		frame = caller;
	}
	links[count] = (struct chain_link){ .frame = frame };
	return end_section(draft, at, SECTION_FRAME_CHAIN, (count + 1) * sizeof(*links));
}

/*
 * Copies page by page, because a read fails whole if any part is absent, and large frames leave
 * pages untouched. Those arrive as zeros. Without a known top, the first absent page is the end.
 */
__noinline int add_user_stack(__u64 at, __u64 sp, __u64 top, __u64 pages)
{
	struct draft *draft = own_draft();
	__u64 start = (sp - RED_ZONE_BYTES) & ~7ull, from = start;
	__u32 flags = RECORD_STACK_CUT;

	if (!draft || at > STACK_AT_MOST)
		return at;
	*(__u64 *)((void *)draft + at + SECTION_BYTES(0)) = start;

	for (__u64 page = 0; page <= stack_pages && page <= pages; page++) {
		__u64 size = STACK_PAGE_BYTES - from % STACK_PAGE_BYTES;
		__u64 to = at + SECTION_BYTES(8) + (from - start);

		if (top && size > top - from)
			size = top - from;
		PIN(size);
		PIN(to);
		if (size > STACK_PAGE_BYTES ||
		    to > RECORD_MAX_BYTES(stack_pages) - STACK_PAGE_BYTES)
			break;
		if (bpf_probe_read_user((void *)draft + to, size, (void *)from) && !top &&
		    from + size > sp) {
			flags = 0;
			break;
		}
		from += size;
		if (from == top) {
			flags = RECORD_STACK_WHOLE;
			break;
		}
	}
	draft->header.flags |= flags;
	return end_section(draft, at, SECTION_USER_STACK, 8 + (from - start));
}

/* In the room of the frame chain, which the same process does not need. */
static __always_inline __u64 add_code(struct draft *draft, __u64 at, __u64 pc)
{
	if (bpf_probe_read_user((void *)draft + at + SECTION_BYTES(0), CODE_BYTES, (void *)pc))
		return at;
	return end_section(draft, at, SECTION_CODE, CODE_BYTES);
}

/* 0 on a stack of the program's own making. Arguments and environment lie above start_stack. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
	__u64 to_main = task->mm->start_stack - sp, to_thread = THREAD_POINTER(task) - sp;
	__u64 distance = to_main < to_thread ? to_main : to_thread;

	return distance < TOP_MAX_DISTANCE ? (sp + distance) & ~7ull : 0;
}

static __always_inline __u64 add_user_sections(struct draft *draft, __u64 at,
					       struct task_struct *task,
					       const struct policy *policy, bool has_room)
{
	if (!task->mm || draft->header.flags & (RECORD_KERNEL_THREAD | RECORD_IN_EXEC))
		return at;
	PIN(at);
	if (at > REGISTERS_AT_MOST)
		return at;

	struct pt_regs *regs = (void *)draft + at + SECTION_BYTES(0);
	/* The kernel's own workers inside a process, such as io_uring's, have zeros here. */
	if (bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task)) ||
	    !REGS_PC(regs))
		return at;
	at = end_section(draft, at, SECTION_REGISTERS, sizeof(*regs));
	if (!has_room) {
		draft->header.flags |= RECORD_STACK_CUT;
		return at;
	}
	if (!policy || policy->flags & POLICY_FRAME_CHAIN)
		at = add_frame_chain(at, REGS_FP(regs));
	else if (policy->flags & POLICY_CODE)
		at = add_code(draft, at, REGS_PC(regs));

	__u64 sp = REGS_SP(regs), top = stack_top(task, sp);
	bool is_on_heap = policy && policy->flags & POLICY_HEAP_STACKS &&
			  top - sp > stack_pages * STACK_PAGE_BYTES;
	at = add_user_stack(at, sp, top, is_on_heap ? 1 : stack_pages);
	if (policy && !(policy->flags & POLICY_PYTHON))
		return at;
	return add_python_frames(at, draft->header.pid, policy ? 0 : visible_pid(task->real_parent),
				 THREAD_POINTER(task));
}

static __always_inline __u64 add_kernel_stack(struct draft *draft, __u64 at,
					      struct bpf_perf_event_data *tick)
{
	if (REGS_IN_USER_MODE(&tick->regs))
		return at;

	long size = bpf_get_stack(tick, (void *)draft + at + SECTION_BYTES(0),
				  KERNEL_MAX_FRAMES * 8, 0);
	return size > 0 ? end_section(draft, at, SECTION_KERNEL_STACK, size) : at;
}

static __always_inline bool in_scope(__u32 pid)
{
	if (!pid)
		return false;
	if (scope == SCOPE_PIDS)
		return is_followed(pid);
	return scope == SCOPE_HOST || bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

static __always_inline struct policy *find_policy(__u32 pid, const struct incarnation *incarnation)
{
	struct policy *policy = bpf_map_lookup_elem(&policies, &pid);

	if (!policy || policy->incarnation.start_ns != incarnation->start_ns ||
	    policy->incarnation.exec_count != incarnation->exec_count)
		return NULL;
	return policy;
}

static __always_inline __u32 flags_of(struct task_struct *task, const struct policy *policy)
{
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf's macro has no default
	if (BPF_CORE_READ_BITFIELD(task, in_execve))
		return RECORD_IN_EXEC;
	return (task->flags & PF_KTHREAD ? RECORD_KERNEL_THREAD : 0) |
	       (policy ? 0 : RECORD_NO_POLICY);
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *tick)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task);

	if (!in_scope(pid))
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	struct incarnation incarnation = { task->group_leader->start_time, task->self_exec_id };
	struct policy *policy = find_policy(pid, &incarnation);
	struct draft *draft = own_draft();
	if (!draft || (policy && policy->flags & POLICY_EXCLUDE))
		return 0;
	draft->header = (struct record_header){ now_ns, weight_ns,	  incarnation,
						pid,	visible_id(task), flags_of(task, policy) };

	/* The last eighth of the ring is kept for samples without stacks, which still count. */
	__u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	__u64 size = add_kernel_stack(draft, sizeof(draft->header), tick);
	size = add_user_sections(draft, size, task, policy, used < ring_bytes - ring_bytes / 8);

	/* A wake-up costs more than a sample. A new process gets one, as it may not last. */
	bool wake = draft->header.flags & RECORD_NO_POLICY || used > ring_bytes / 4;
	PIN(size);
	if (size > RECORD_MAX_BYTES(stack_pages) ||
	    bpf_ringbuf_output(&ring, draft, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_samples, 1);
	__sync_fetch_and_add(&spent_ns, bpf_ktime_get_ns() - now_ns);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	__u32 pid = child->pid == child->tgid ? visible_id(child) : 0;

	if (!pid)
		return 0;
	if (is_followed(visible_pid(parent)))
		__sync_fetch_and_or(followed_word(pid), 1ull << pid % 64);
	else
		__sync_fetch_and_and(followed_word(pid), ~(1ull << pid % 64));
	return 0;
}

/* Lists the processes that are followed or whose parent is, and tells nothing of any other. */
SEC("iter/task")
int list_family(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (!task || task->pid != task->tgid)
		return 0;

	__u32 pid = visible_id(task);
	if (pid && (is_followed(pid) || is_followed(visible_pid(task->real_parent))))
		bpf_seq_write(iterator->meta->seq, &pid, sizeof(pid));
	return 0;
}

/* Never attached: the agent runs it once, so the current task is the agent. */
SEC("raw_tp")
int learn_namespace(void *unused)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_level = BPF_CORE_READ(pid, level);
	struct upid *number = pid_at_own_level(pid);
	own_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}

/* Run on request too. Asking the kernel saves reading and keeping the megabytes of kallsyms. */
SEC("raw_tp")
int name_kernel_address(void *unused)
{
	static const char format[] = "%ps";
	__u64 address = kernel_address;

	if (bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address)) < 0)
		kernel_name[0] = 0;
	return 0;
}
