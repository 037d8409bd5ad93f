/* The two versions that are compared. */
#pragma once

enum side { BEFORE, AFTER };
