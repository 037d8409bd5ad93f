# The library that a JVM loads to write its perf map. It is built if there is a JDK's jvmti.h.
JDK_INCLUDE ?= $(patsubst %/jvmti.h,%,$(firstword \
	$(wildcard $(JAVA_HOME)/include/jvmti.h /usr/lib/jvm/*/include/jvmti.h)))
JVM_LIBRARY := $(if $(JDK_INCLUDE),$(BUILD)/libstackshift-jvm.so)
PREPROCESS += $(if $(JDK_INCLUDE),-isystem $(JDK_INCLUDE) -isystem $(JDK_INCLUDE)/linux)

all: $(JVM_LIBRARY)

# It runs in other people's processes, whose C library may be older or musl, and never sanitized.
$(BUILD)/libstackshift-jvm.so: jvm/library.c jvm/perf_map.h
	$(call say,CC) $(CC) $(PREPROCESS) $(WARNINGS) -O2 -g -U_FORTIFY_SOURCE -fPIC -shared \
		-fstack-protector-strong -fdebug-prefix-map=$(CURDIR)=. -Wl,-z,relro,-z,now $< -o $@
