#pragma once

#define STACKSHIFT_VERSION "0.1.0"
