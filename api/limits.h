/* What the collector takes on at once. */
#pragma once

/* Three times the hosts that one collector is sized for; an idle connection takes up to 32 KB. */
#define LIMIT_CONNECTIONS 16384u
/* Bodies in memory that are not stored yet: a minute of windows from 5,000 busy hosts. */
#define LIMIT_WAITING_BYTES (256u << 20)
/* Binaries on their way to disk. After a deploy, every host offers the same ones. */
#define LIMIT_UPLOADS 16u
