/* Compares what tells overloads apart, as a demangler writes it and as the source does. */
#pragma once

/*
 * sampled is "", "(int, char const*) const" or "as core::fmt::Debug". Negative if the two cannot be
 * the same function; otherwise the number of points in which they agree.
 */
int signature_agreement(const char *sampled, const char *source);
