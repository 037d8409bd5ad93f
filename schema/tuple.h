/*
 * A tuple as it is stored: one JSON object in COLLECTION_TUPLES, whose record has its id, service
 * and timestamp. Labels, filters, diffs and the split depend on the request, and are left to
 * export.
 *
 * What the source says, written once:
 *   version                      TUPLE_VERSION
 *   release, previous_release
 *   commit, previous_commit      of those two releases
 *   commits, authors             of the commits that changed this function, oldest first
 *   language
 *   before, after                {name, parameters, path, line, last_line, source}; null on the
 *                                side where the function does not exist
 *   is_edited                    false if only its name changed
 *   is_rollback                  the release lacks a commit that had changed it
 *   lines_added, lines_removed
 *   files_changed                the files in which the release changed a function
 *   new_callees                  the names that it calls now and did not call before
 *
 * What was measured, in the object `measures`, which is replaced until `final` is true. A number
 * that is not known is null.
 *   time                         the end of the service's data when it was measured, Unix seconds
 *   share_, gcpu_, cv_, samples_, steps_ + before, after
 *   delta_gcpu, delta_cores
 *   delta_normalised, and its 95% interval as delta_normalised_low and _high
 *   doubt                        the probability that delta_normalised has the other sign
 *   objection                    null, or why a clear change is no lasting one of the fleet
 *   excuse                       null, "cost_shift" or "stack_quality": its cost only moved
 *   is_cause                     a change of its share is its own doing
 *   new_callees_gcpu             their GCPU before the change, added up
 *   was_rolled_back              the release was withdrawn in favour of an older one
 */
#pragma once

#define TUPLE_VERSION 1
