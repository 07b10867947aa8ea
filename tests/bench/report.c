#include "tests/bench/report.h"

#include <inttypes.h>
#include <stdlib.h>

#define ROW "%-16s %-14s %8s %-9s %8s %6s  %-13s %-13s %8s %9s %9s %9s %9s\n"
#define INDENT "                 "

typedef struct cell {
    char text[32];
} cell;

static double score_of(const ty_results *results, uint32_t run)
{
    double value = results->tyr[run].value;
    return results->workload->baseline ? value / results->baseline[run].value : value;
}

/* Of two in the middle, the worse. */
static uint32_t median_run(const ty_results *results)
{
    for (uint32_t run = 0;; run++) {
        uint32_t below = 0;
        for (uint32_t other = 0; other < results->runs; other++)
            below += score_of(results, other) < score_of(results, run) ||
                     (other < run && score_of(results, other) <= score_of(results, run));
        if (below == (results->runs - results->workload->more_is_better) / 2 || run + 1 == results->runs)
            return run;
    }
}

static double score(const ty_results *results)
{
    return score_of(results, median_run(results));
}

static uint64_t missed_ticks(const ty_results *results)
{
    uint64_t missed = 0;
    for (uint32_t run = 0; run < results->runs; run++)
        missed += results->tyr[run].missed_ticks;
    return missed;
}

bool ty_report_reaches(const ty_results *results, double target)
{
    if (missed_ticks(results))
        return false;
    if (target <= 0)
        return true;
    return results->workload->more_is_better ? score(results) >= target : score(results) <= target;
}

static cell number_cell(double value, bool present)
{
    cell out = {"-"};
    if (present)
        snprintf(out.text, sizeof out.text, "%.*f", value >= 1000 ? 0 : value >= 10 ? 1 : 2, value);
    return out;
}

static cell target_cell(const ty_results *results, double target)
{
    cell out = {"-"};
    if (target > 0)
        snprintf(out.text, sizeof out.text, "%s %-4g %s", results->workload->more_is_better ? ">=" : "<=", target,
                 ty_report_reaches(results, target) ? "met" : "MISS");
    return out;
}

static cell cpu_cell(const ty_sample *sample, bool present)
{
    cell out = {"-"};
    if (present)
        snprintf(out.text, sizeof out.text, "%.0f/%.0f", sample->server_cpu * 100, sample->generator_cpu * 100);
    return out;
}

void ty_report_print_header(void)
{
    puts("us/op is the servers' CPU for each request or message. CPU % is of one core, as servers/generator.\n"
         "A generator near 100 is the limit of a rate or a time.\n");
    printf(ROW, "workload", "unit", "Tyr", "against", "baseline", "ratio", "first", "goal", "Tyr op/s", "Tyr us/op",
           "Tyr CPU %", "its us/op", "its CPU %");
}

static const char *baseline_name(const ty_workload *workload)
{
    return workload->against ? workload->against : workload->baseline ? ty_server_name(workload->baseline) : "-";
}

static double memory_ratio(const ty_results *results)
{
    return results->tyr[median_run(results)].memory_mib / results->baseline[median_run(results)].memory_mib;
}

static void print_details(const char *side, const ty_sample *sample)
{
    if (!*sample->details->name)
        return;
    printf(INDENT "%s", side);
    for (const ty_detail *detail = sample->details; *detail->name; detail++)
        printf("%s %s %s", detail == sample->details ? ":" : ",", detail->name, number_cell(detail->value, true).text);
    putchar('\n');
}

static double wire_ratio(const ty_results *results)
{
    return results->tyr[median_run(results)].wire_bytes / results->baseline[median_run(results)].wire_bytes;
}

static void print_wire(const ty_results *results)
{
    ty_sample over_tcp = results->over_tcp[median_run(results)];
    double goal = results->workload->wire_goal;
    printf(INDENT "bytes for an echo: Tyr %.0f, baseline %.0f, ratio %.2f, goal <= %g %s\n",
           results->tyr[median_run(results)].wire_bytes, results->baseline[median_run(results)].wire_bytes,
           wire_ratio(results), goal, wire_ratio(results) <= goal ? "met" : "MISS");
    printf(INDENT "Tyr over TCP: %.1f ms, %.0f bytes\n", over_tcp.value, over_tcp.wire_bytes);
}

void ty_report_print_row(const ty_results *results)
{
    const ty_workload *workload = results->workload;
    ty_sample tyr = results->tyr[median_run(results)], baseline = results->baseline[median_run(results)];
    bool compared = workload->baseline != TY_SERVER_NONE;
    const cell cells[] = {
        number_cell(tyr.value, true),           number_cell(baseline.value, compared),
        number_cell(score(results), compared),  target_cell(results, workload->first),
        target_cell(results, workload->goal),   number_cell(tyr.per_second, true),
        number_cell(tyr.cpu_us, true),          cpu_cell(&tyr, true),
        number_cell(baseline.cpu_us, compared), cpu_cell(&baseline, compared),
    };
    printf(ROW, workload->name, workload->unit, cells[0].text, baseline_name(workload), cells[1].text, cells[2].text,
           cells[3].text, cells[4].text, cells[5].text, cells[6].text, cells[7].text, cells[8].text, cells[9].text);
    if (tyr.per_write > 0)
        printf(INDENT "messages in a write: Tyr %.1f, baseline %.1f\n", tyr.per_write, baseline.per_write);
    if (tyr.in_sight > 0)
        printf(INDENT "%.1f in sight, %.0f bytes in an update, %" PRIu64 " ticks missed in all runs\n", tyr.in_sight,
               tyr.update_bytes, missed_ticks(results));
    if (workload->wire_goal > 0)
        print_wire(results);
    if (workload->memory_goal > 0)
        printf(INDENT "resident MiB: Tyr %.1f, baseline %.1f, ratio %.2f, goal <= %g %s\n", tyr.memory_mib,
               baseline.memory_mib, memory_ratio(results), workload->memory_goal,
               memory_ratio(results) <= workload->memory_goal ? "met" : "MISS");
    print_details("Tyr", &tyr);
    print_details("baseline", &baseline);
    fflush(stdout);
}

static void write_ratio(FILE *file, const ty_workload *workload, const char *part, double ratio, double goal, bool met)
{
    if (goal > 0)
        fprintf(file, "%s%s\t%g\t%g\t%d\t%d\n", workload->name, part, ratio, goal, workload->more_is_better, met);
}

void ty_report_write_ratios(const ty_results *results, FILE *file)
{
    const ty_workload *workload = results->workload;
    double wire = wire_ratio(results), memory = memory_ratio(results);
    write_ratio(file, workload, "", score(results), workload->goal, ty_report_reaches(results, workload->goal));
    write_ratio(file, workload, ", bytes", wire, workload->wire_goal, wire <= workload->wire_goal);
    write_ratio(file, workload, ", memory", memory, workload->memory_goal, memory <= workload->memory_goal);
    fflush(file);
}

static json_t *describe_side(const ty_results *results, const char *name, const ty_sample *samples)
{
    json_t *list = json_array();
    for (const ty_sample *sample = samples; sample < samples + results->runs; sample++) {
        json_t *run = json_pack("{s:f, s:f, s:f, s:f, s:f}", "value", sample->value, "per_second", sample->per_second,
                                "cpu_us_each", sample->cpu_us, "server_cpu", sample->server_cpu, "generator_cpu",
                                sample->generator_cpu);
        if (sample->per_write > 0)
            json_object_set_new(run, "messages_per_write", json_real(sample->per_write));
        if (sample->in_sight > 0)
            json_object_update_new(run,
                                   json_pack("{s:f, s:f, s:I}", "in_sight", sample->in_sight, "update_bytes",
                                             sample->update_bytes, "missed_ticks", (json_int_t)sample->missed_ticks));
        if (sample->wire_bytes > 0)
            json_object_set_new(run, "wire_bytes_each", json_real(sample->wire_bytes));
        if (sample->memory_mib > 0)
            json_object_set_new(run, "resident_mib", json_real(sample->memory_mib));
        for (const ty_detail *detail = sample->details; *detail->name; detail++)
            json_object_set_new(run, detail->name, json_real(detail->value));
        json_array_append_new(list, run);
    }
    return json_pack("{s:s, s:f, s:o}", "name", name, "median", samples[median_run(results)].value, "runs", list);
}

static json_t *describe_target(const ty_results *results, double target)
{
    if (target <= 0)
        return json_null();
    return json_pack("{s:f, s:b}", results->workload->more_is_better ? "at_least" : "at_most", target, "met",
                     ty_report_reaches(results, target));
}

json_t *ty_report_describe(const ty_results *results)
{
    const ty_workload *workload = results->workload;
    json_t *entry =
        json_pack("{s:s, s:s, s:f, s:i, s:o, s:o, s:o}", "name", workload->name, "unit", workload->unit, "seconds",
                  results->duration_ms / 1000.0, "players", (int)workload->players, "first",
                  describe_target(results, workload->first), "goal", describe_target(results, workload->goal), "tyr",
                  describe_side(results, "tyr", results->tyr));
    if (workload->baseline) {
        json_object_set_new(entry, "baseline", describe_side(results, baseline_name(workload), results->baseline));
        json_object_set_new(entry, "ratio", json_real(score(results)));
    }
    if (workload->wire_goal > 0) {
        json_object_set_new(entry, "over_tcp", describe_side(results, "tyr", results->over_tcp));
        json_object_set_new(entry, "wire_goal",
                            json_pack("{s:f, s:f, s:b}", "ratio", wire_ratio(results), "at_most", workload->wire_goal,
                                      "met", wire_ratio(results) <= workload->wire_goal));
    }
    if (workload->memory_goal > 0)
        json_object_set_new(entry, "memory_goal",
                            json_pack("{s:f, s:f, s:b}", "ratio", memory_ratio(results), "at_most",
                                      workload->memory_goal, "met", memory_ratio(results) <= workload->memory_goal));
    return entry;
}
