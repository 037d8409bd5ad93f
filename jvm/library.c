/*
 * libstackshift-jvm.so, for java's -agentpath. It keeps a perf map (jvm/perf_map.h) up to date,
 * which the JVM itself writes only on request. It starts no thread, changes no class, and lets the
 * JVM go on whatever fails. It needs only the oldest parts of the C library, for containers' sake.
 */
#include <fcntl.h>
#include <jvmti.h>
#include <jvmticmlr.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jvm/perf_map.h"

/* A large service writes some tens of megabytes. Past this it is compiling without end. */
#define FILE_MAX_BYTES (1ull << 30)
/* Listing a method costs the JVM a word for good, so one that churns classes stops being listed. */
#define MAX_LISTED_METHODS 1000000
#define NAME_MAX_BYTES 1024
/* Methods that lie further apart may have another class's between them. */
#define METHOD_MAX_GAP 1024
/* Up to this version, a jmethodID is the address of a pointer to the method's metadata. */
#define LAST_WITH_PLAIN_IDS 25

static int map_fd = -1;
static char map_path[32];
static atomic_ullong written_bytes, listed_methods;
static const void *interpreter;
static jint interpreter_bytes;

struct part {
	jmethodID method;
	unsigned caller;
};

struct text {
	size_t size;
	bool is_cut;
	char bytes[JVM_MAP_ENTRY_MAX_BYTES];
};

struct entry {
	struct text text;
	size_t first_line_bytes;
	size_t part_count;
	struct part parts[JVM_MAP_MAX_PARTS + 1];
};

__attribute__((format(printf, 2, 3))) static void add(struct text *text, const char *format, ...)
{
	size_t room = sizeof(text->bytes) - text->size;
	va_list arguments;

	va_start(arguments, format);
	int size = vsnprintf(text->bytes + text->size, room, format, arguments);
	va_end(arguments);
	if (size < 0 || (size_t)size >= room)
		text->is_cut = true;
	else
		text->size += (size_t)size;
}

/* Keeps a name from breaking the format. */
static void add_name(struct text *text, const char *name, size_t length)
{
	size_t start = text->size;

	add(text, "%.*s", length < NAME_MAX_BYTES ? (int)length : NAME_MAX_BYTES, name);
	for (char *at = text->bytes + start; at < text->bytes + text->size; at++)
		if (*at == '/')
			*at = '.';
		else if ((unsigned char)*at <= ' ' || *at == '(')
			*at = '_';
}

static void add_method(struct text *text, jvmtiEnv *jvm, JNIEnv *jni, jmethodID method)
{
	char *name = NULL, *signature = NULL;
	jclass class = NULL;

	if (!(*jvm)->GetMethodName(jvm, method, &name, NULL, NULL) &&
	    !(*jvm)->GetMethodDeclaringClass(jvm, method, &class) &&
	    !(*jvm)->GetClassSignature(jvm, class, &signature, NULL) && *signature == 'L') {
		add_name(text, signature + 1, strcspn(signature + 1, ";"));
		add(text, ".");
		add_name(text, name, strlen(name));
	} else {
		add(text, "unloaded");
	}
	if (jni && class)
		(*jni)->DeleteLocalRef(jni, class);
	(*jvm)->Deallocate(jvm, (unsigned char *)name);
	(*jvm)->Deallocate(jvm, (unsigned char *)signature);
}

/* NULL if memory is short. The entry's name comes next. */
static struct entry *entry_start(uintptr_t start, size_t size)
{
	struct entry *entry = written_bytes < FILE_MAX_BYTES ? malloc(sizeof(*entry)) : NULL;

	if (!entry)
		return NULL;
	entry->text.size = entry->part_count = entry->first_line_bytes = 0;
	entry->text.is_cut = false;
	add(&entry->text, "%lx %zx ", (unsigned long)start, size);
	return entry;
}

static void entry_add_stretch(struct entry *entry, size_t end, unsigned part)
{
	bool is_first = !entry->first_line_bytes;

	if (is_first)
		entry->first_line_bytes = entry->text.size;
	add(&entry->text, "%s%zx:%x", is_first ? "\n#" : " ", end, part);
}

/* Returns its number, or its caller's if there are too many. */
static unsigned entry_add_part(struct entry *entry, jmethodID method, unsigned caller)
{
	for (size_t part = entry->part_count; part > caller; part--)
		if (entry->parts[part].method == method && entry->parts[part].caller == caller)
			return (unsigned)part;
	if (entry->part_count == JVM_MAP_MAX_PARTS)
		return caller;
	entry->parts[++entry->part_count] = (struct part){ method, caller };
	return (unsigned)entry->part_count;
}

/* A map that misses an entry would name new code after old, so then it is emptied for good. */
static void append(const struct text *text)
{
	bool is_whole = write(map_fd, text->bytes, text->size) == (ssize_t)text->size;

	written_bytes += is_whole ? text->size : FILE_MAX_BYTES;
	if (written_bytes >= FILE_MAX_BYTES && ftruncate(map_fd, 0))
		unlink(map_path);
}

/* Frees the entry. */
static void entry_finish(struct entry *entry, jvmtiEnv *jvm, JNIEnv *jni)
{
	for (size_t part = 1; part <= entry->part_count; part++) {
		add(&entry->text, "\t%x ", entry->parts[part].caller);
		add_method(&entry->text, jvm, jni, entry->parts[part].method);
	}
	add(&entry->text, "\n");
	if (entry->text.is_cut) {
		entry->text.size = entry->first_line_bytes;
		add(&entry->text, "\n");
	}
	append(&entry->text);
	free(entry);
}

/* Each place lists its methods, the innermost first, and describes the code that leads up to it. */
static void add_inlined(struct entry *entry, uintptr_t start,
			const jvmtiCompiledMethodLoadInlineRecord *record)
{
	size_t end = 0;
	unsigned open = 0;

	for (const PCStackInfo *place = record->pcinfo; place < record->pcinfo + record->numpcs;
	     place++) {
		unsigned part = 0;

		if ((uintptr_t)place->pc <= start + end)
			continue;
		for (jint depth = place->numstackframes - 1; depth-- > 0;)
			part = entry_add_part(entry, place->methods[depth], part);
		if (part != open && end)
			entry_add_stretch(entry, end, open);
		open = part;
		end = (uintptr_t)place->pc - start;
	}
	if (open)
		entry_add_stretch(entry, end, open);
}

static void JNICALL on_compiled(jvmtiEnv *jvm, jmethodID method, jint size, const void *start,
				jint location_count, const jvmtiAddrLocationMap *locations,
				const void *details)
{
	struct entry *entry = entry_start((uintptr_t)start, (size_t)size);

	if (!entry)
		return;
	add_method(&entry->text, jvm, NULL, method);
	for (const jvmtiCompiledMethodLoadRecordHeader *record = details; record;
	     record = record->next)
		if (record->kind == JVMTI_CMLR_INLINE_INFO)
			add_inlined(entry, (uintptr_t)start, (const void *)record);
	entry_finish(entry, jvm, NULL);
}

static void JNICALL on_stub(jvmtiEnv *jvm, const char *name, const void *start, jint size)
{
	struct entry *entry = entry_start((uintptr_t)start, (size_t)size);

	if (!strcmp(name, JVM_MAP_INTERPRETER)) {
		interpreter = start;
		interpreter_bytes = size;
	}
	if (!entry)
		return;
	add(&entry->text, "%.*s", NAME_MAX_BYTES, name);
	entry_finish(entry, jvm, NULL);
}

static uintptr_t metadata_of(jmethodID method)
{
	return *(const uintptr_t *)method;
}

static int compare_methods(const void *left, const void *right)
{
	uintptr_t a = metadata_of(*(const jmethodID *)left);
	uintptr_t b = metadata_of(*(const jmethodID *)right);

	return (a > b) - (a < b);
}

static void list_methods(jvmtiEnv *jvm, JNIEnv *jni, const jmethodID *methods, jint count)
{
	uintptr_t start = metadata_of(methods[0]);
	struct entry *entry = entry_start(start, metadata_of(methods[count - 1]) + 1 - start);

	if (!entry)
		return;
	add(&entry->text, JVM_MAP_METHODS);
	for (jint i = 0; i < count; i++) {
		size_t offset = metadata_of(methods[i]) - start;

		if (offset)
			entry_add_stretch(entry, offset, 0);
		entry_add_stretch(entry, offset + 1, entry_add_part(entry, methods[i], 0));
	}
	entry_finish(entry, jvm, jni);
}

/* The lists would go stale, so the interpreter gets a name that makes readers leave them alone. */
static void stop_listing(jvmtiEnv *jvm)
{
	(*jvm)->SetEventNotificationMode(jvm, JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
	on_stub(jvm, "interpreted", interpreter, interpreter_bytes);
}

static void JNICALL on_class(jvmtiEnv *jvm, JNIEnv *jni, jthread thread, jclass class)
{
	jmethodID *methods;
	jint count;

	if ((*jvm)->GetClassMethods(jvm, class, &count, &methods))
		return;
	if (count)
		qsort(methods, (size_t)count, sizeof(jmethodID), compare_methods);
	for (jint first = 0, end = 1; first < count; end++) {
		if (end < count && end - first < JVM_MAP_MAX_PARTS &&
		    metadata_of(methods[end]) - metadata_of(methods[end - 1]) <= METHOD_MAX_GAP)
			continue;
		list_methods(jvm, jni, methods + first, end - first);
		first = end;
	}
	(*jvm)->Deallocate(jvm, (unsigned char *)methods);
	listed_methods += (unsigned)count;
	if (listed_methods > MAX_LISTED_METHODS)
		stop_listing(jvm);
}

static bool has_plain_ids(jvmtiEnv *jvm)
{
	jint version;

	return !(*jvm)->GetVersionNumber(jvm, &version) && (version & JVMTI_VERSION_MASK_MAJOR) >>
								   JVMTI_VERSION_SHIFT_MAJOR <=
								   LAST_WITH_PLAIN_IDS;
}

/* Catches up on what was compiled and loaded before there could be events. */
static void JNICALL on_start(jvmtiEnv *jvm, JNIEnv *jni, jthread thread)
{
	jclass *classes;
	jint count;

	(*jvm)->SetEventNotificationMode(jvm, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
	(*jvm)->GenerateEvents(jvm, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	if (!has_plain_ids(jvm))
		return;
	(*jvm)->SetEventNotificationMode(jvm, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
	if ((*jvm)->GetLoadedClasses(jvm, &count, &classes))
		return;
	for (jint i = 0; i < count; i++)
		on_class(jvm, jni, thread, classes[i]);
	(*jvm)->Deallocate(jvm, (unsigned char *)classes);
}

/* Anybody may have left something at the path, so the file is always a new one. */
static bool create_map(void)
{
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	unlink(map_path);
	map_fd = open(map_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
	return map_fd >= 0;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *machine, char *options, void *reserved)
{
	const jvmtiCapabilities capabilities = { .can_generate_compiled_method_load_events = 1 };
	const jvmtiEventCallbacks callbacks = { .VMInit = on_start,
						.ClassPrepare = on_class,
						.CompiledMethodLoad = on_compiled,
						.DynamicCodeGenerated = on_stub };
	jvmtiEnv *jvm;

	if (map_fd >= 0)
		return JNI_OK;
	if ((*machine)->GetEnv(machine, (void **)&jvm, JVMTI_VERSION_1_0) ||
	    (*jvm)->AddCapabilities(jvm, &capabilities) ||
	    (*jvm)->SetEventCallbacks(jvm, &callbacks, sizeof(callbacks))) {
		fputs("stackshift: this JVM does not report its code, which stays unnamed\n",
		      stderr);
	} else if (!create_map()) {
		fprintf(stderr, "stackshift: cannot create %s, so methods stay unnamed: %m\n",
			map_path);
	} else {
		(*jvm)->SetEventNotificationMode(jvm, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
		(*jvm)->SetEventNotificationMode(jvm, JVMTI_ENABLE,
						 JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
	}
	return JNI_OK;
}

/* An agent that samples this process has the file open by now. */
JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *machine)
{
	if (map_fd >= 0)
		unlink(map_path);
}
