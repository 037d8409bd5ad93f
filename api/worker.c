#include "api/worker.h"

int worker_ingest(struct worker *worker, const struct profile *profile,
		  const struct ingest_labels *labels, struct error *error)
{
	int err = ingest_add(worker->ingest, profile, labels, error);

	return !err || err == -EINVAL || err == -EFBIG ? err : -EIO;
}

int worker_commit(struct worker *worker, struct ingest_counts *counts, struct error *error)
{
	struct metrics *metrics = worker->shared->metrics;

	*counts = (struct ingest_counts){};
	if (ingest_commit(worker->ingest, counts, error))
		return -EIO;
	metrics->stored += counts->stored;
	metrics->duplicates += counts->duplicates;
	metrics->samples += counts->samples;
	return 0;
}
