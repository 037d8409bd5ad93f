/*
 * A second opinion that assumes nothing about the noise: the same comparison, made at every earlier
 * time of the series. Noise that is smooth over an hour or two fools the fitted models, but not
 * this.
 */
#pragma once

#include "detector/shift/trace.h"

/* True also if there is too little past to judge by. whole_rise is between the sides' means. */
bool placebo_stands_out(const struct trace *trace, double size, double whole_rise);
