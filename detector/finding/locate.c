#include "detector/finding/locate.h"

#include "detector/blame/leads.h"

/* Prior odds, against those of a deploy that edits nothing near the function. */
#define OTHER_TIME_ODDS 0.1
#define NEGLIGIBLE 1e-4

static double deploy_odds(struct survey *survey, const struct lead_list *leads, uint32_t release)
{
	struct analysis *analysis = survey->analysis;
	const struct source_range *range =
		analysis_range(analysis, analysis->calendar.predecessors[release], release);
	double odds = 0;

	LIST_EACH(lead, leads) {
		const struct function_change *change = source_range_find(range, &range->changes,
									 lead->function);

		odds = change ? MAX(odds, lead_odds(lead, change)) : odds;
	}
	return 1 + odds;
}

uint32_t locate_release(struct survey *survey, const struct cause *cause, double *certainty)
{
	const struct calendar *calendar = &survey->analysis->calendar;
	struct onset_list onsets = contrast_onsets(survey->contrast,
						   &cause->candidate->effect.subject);
	struct lead_list leads = leads_find(cause, &survey->diff, survey->functions);
	uint32_t best = NO_RELEASE;
	double total = 0, best_weight = 0;

	LIST_EACH(onset, &onsets) {
		total += OTHER_TIME_ODDS * onset->likelihood;
		for (uint32_t r = 0; r < calendar->releases.count && onset->likelihood > NEGLIGIBLE;
		     r++) {
			int64_t deploy = calendar_release(calendar, r)->first_seen;

			if (calendar->predecessors[r] == NO_RELEASE || deploy <= onset->after ||
			    deploy > onset->until)
				continue;
			double weight = onset->likelihood * deploy_odds(survey, &leads, r);
			total += weight;
			best = weight > best_weight ? r : best;
			best_weight = MAX(best_weight, weight);
		}
	}
	free(onsets.items);
	free(leads.items);
	*certainty = total ? best_weight / total : 0;
	return *certainty > 0.5 ? best : NO_RELEASE;
}
