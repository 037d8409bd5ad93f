#include <Zydis/Zydis.h>
#include <string.h>

#include "agent/arch/arch.h"

#define PUSH_RBP 0x55

static bool sets_frame_pointer(const uint8_t *code, size_t length)
{
	return length == 3 &&
	       (!memcmp(code, "\x48\x89\xe5", 3) || !memcmp(code, "\x48\x8b\xec", 3));
}

static bool ends_search(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP ||
	       mnemonic == ZYDIS_MNEMONIC_LEAVE || mnemonic == ZYDIS_MNEMONIC_CALL ||
	       mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_HLT ||
	       mnemonic == ZYDIS_MNEMONIC_INT3;
}

int arch_frameless_offset(const uint8_t *code, size_t size)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	/* Decoding is slow, and most samples are near neither end of a function. */
	if (!memchr(code, PUSH_RBP, size) && !memchr(code, 0xc3, size) &&
	    !memchr(code, 0xc2, size) && !(size >= 3 && sets_frame_pointer(code, 3)))
		return -1;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	for (const uint8_t *at = code, *end = code + size;
	     ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, at, (size_t)(end - at),
							&instruction));
	     at += instruction.length) {
		if (*at == PUSH_RBP || instruction.mnemonic == ZYDIS_MNEMONIC_RET)
			return 0;
		if (sets_frame_pointer(at, instruction.length))
			return sizeof(uint64_t);
		if (ends_search(instruction.mnemonic))
			break;
	}
	return -1;
}
