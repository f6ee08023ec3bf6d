#include "cli/explanation.h"

#include "call/verify.h"
#include "cli/chart.h"

#include <math.h>

enum { BLUE, RED, GREEN, PINK, ORANGE, SKY, GREY };

struct view {
    FILE *stream;
    const struct outcome *outcome;
    const struct hearing *hearing;
    struct verification *v;
    struct decoding *tracked, *aligned; /* NULL if the call never got that far */
    size_t decided;                     /* links whose end the detector has placed */
};

/* Where a frame begins in the call. */
static double seconds(const struct view *view, size_t frame)
{
    return (double)(view->hearing->forgotten + frame) * FRAME_MS / 1000;
}

static struct chart timeline(const struct view *view, const char *title, struct axis y)
{
    const double from = seconds(view, 0), to = view->outcome->audio_ms / 1000.0;
    return (struct chart){.stream = view->stream,
                          .title = title,
                          .width = 1000,
                          .height = 290,
                          .x = {"Seconds into the call", from, to + 0.01 * (to - from), false},
                          .y = y};
}

static void write_verdict(const struct view *view)
{
    const struct outcome *outcome = view->outcome;
    const struct verification *v = view->v;
    FILE *stream = view->stream;
    fprintf(stream, "<h2>%s: %s</h2>\n<table>\n", verdict_name(outcome->verdict),
            reason_name(outcome->reason));
    if (outcome->scored) {
        if (v->enrolled.target.length)
            fprintf(stream, "<tr><td>Evidence: equation 7 per frame<td>%.2f\n", v->evidence.who);
        else
            fprintf(stream,
                    "<tr><td>Evidence for <i>who</i>, the voice<td>%.2f\n"
                    "<tr><td>Evidence for <i>what</i>, the words<td>%.2f\n",
                    v->evidence.who, v->evidence.what);
        fprintf(stream,
                "<tr><td>All evidence must reach, for %g%% false accepts<td>%.2f\n"
                "<tr><td>Calibrated score<td>%.2f\n<tr><td>Gaussians evaluated<td>%u\n",
                100 * v->policy.false_accept_rate, v->phrase.threshold, outcome->score,
                outcome->gaussians);
    }
    fprintf(stream, "<tr><td>Speech heard<td>%.2f s\n<tr><td>Decided%s at<td>%.2f s\n</table>\n",
            outcome->speech_ms / 1000.0, outcome->early ? " early," : "",
            outcome->audio_ms / 1000.0);
}

static size_t start_of(const uint16_t *ends, size_t link)
{
    return link ? ends[link - 1] : 0;
}

/* Enrolment may have dropped some of a phone's three links. */
static bool same_phone(const struct link *link, const struct link *next)
{
    return !link->pause && next->state > link->state &&
           next->state / PHONE_LENGTH == link->state / PHONE_LENGTH;
}

/* A pause may part a phone's frames. */
static void draw_phone(struct chart *chart, const struct view *view, const uint16_t *order,
                       size_t first, size_t end, const char *name, unsigned colour)
{
    for (size_t t = first + 1; t <= end; t++) {
        if (t < end && (!order || order[t] <= order[t - 1] + 1))
            continue;
        chart_band(chart, seconds(view, order ? order[first] : first),
                   seconds(view, order ? order[t - 1] + 1U : t), name, colour);
        first = t;
    }
}

static void draw_phones(struct chart *chart, const struct view *view)
{
    const struct decoding *d = view->aligned ? view->aligned : view->tracked;
    const size_t links = view->aligned ? d->length : view->decided;
    for (size_t i = 0, first = 0, phones = 0; i < links; i++) {
        if (i + 1 < links && same_phone(&d->links[i], &d->links[i + 1]))
            continue;
        const size_t end = d->ends[i];
        if (d->links[i].state != SILENCE)
            draw_phone(chart, view, d->order, first, end, phone_name(d->links[i].state),
                       phones++ % 2 ? ORANGE : SKY);
        first = end;
    }
}

static void draw_segmentation(const struct view *view)
{
    const struct hearing *hearing = view->hearing;
    const bool *speech = view->aligned ? view->v->phrase.alignment.speech : hearing->loud;
    const size_t judged = (view->aligned ? view->aligned->utterance.frames : hearing->frames).count;
    struct chart chart = timeline(view, "Segmentation", (struct axis){"Level (dB)", -85, 5, false});
    chart_open(&chart);
    draw_phones(&chart, view);
    for (int marked = 0; marked < 2; marked++) {
        chart_line_begin(&chart,
                         !marked         ? "level"
                         : view->aligned ? "scored as speech"
                                         : "loud",
                         marked ? BLUE : GREY, false);
        for (size_t t = 0; t < hearing->frames.count; t++)
            chart_line_to(&chart, seconds(view, t),
                          !marked || (t < judged && speech[t]) ? hearing->frames.at[t].level : NAN);
        chart_line_end(&chart);
    }
    chart_rule_x(&chart, view->outcome->audio_ms / 1000.0, verdict_name(view->outcome->verdict));
    chart_close(&chart);
}

static bool evaluated(const struct grid *grid, size_t t, size_t link)
{
    return t < grid->frames && grid->cells[t * grid->states + link].score != GRID_BLANK;
}

/* Equation 3 at one frame, or NaN if the search never looked there. */
static double ratio_at(struct grid *grid, size_t t, size_t link)
{
    if (!evaluated(grid, t, link) || !evaluated(grid, t, link + 1))
        return NAN;
    return (double)(grid_at(grid, t, link + 1)->score - grid_at(grid, t, link)->score) / GRID_SCALE;
}

/* The sums are drawn from their value at ℓ, so that every test shares one axis. */
static void draw_test(struct chart *chart, const struct view *view, size_t link)
{
    struct decoding *d = view->tracked;
    const size_t last = d->ends[link] - 1U;
    const unsigned colour = link % GREY;
    double sum = 0;
    chart_line_begin(chart, NULL, colour, false);
    for (size_t t = last + 1; t-- > start_of(d->ends, link);) {
        chart_line_to(chart, seconds(view, t), sum);
        sum -= ratio_at(&d->grid, t, link);
    }
    chart_line_to(chart, NAN, NAN);
    sum = 0;
    for (size_t t = last; t <= last + d->timings[link + 1].threshold; t++) {
        chart_line_to(chart, seconds(view, t), sum);
        sum += ratio_at(&d->grid, t + 1, link);
    }
    chart_line_end(chart);
    chart_dot(chart, seconds(view, last), 0, NULL, colour);
}

static void draw_tests(const struct view *view)
{
    struct chart chart = timeline(view, "Change detection",
                                  (struct axis){"Accumulated ratio (nats)", -8, 60, false});
    chart_open(&chart);
    draw_phones(&chart, view);
    for (size_t link = 0; link < view->decided; link++)
        draw_test(&chart, view, link);
    chart_close(&chart);
    page_element(view->stream, "p",
                 "Each curve adds up the log-likelihood ratio of the next state to the present "
                 "one, while the call arrives. It falls as long as the present state fits. Its dot "
                 "is the decision: the state ended there. That is a minimum which stood for the "
                 "next state's time threshold, or else the result of a wider search.");
}

static void draw_grid(const struct view *view)
{
    const struct decoding *d = view->tracked;
    struct chart chart =
        timeline(view, "Grid points", (struct axis){"State", -1, (double)d->length, false});
    chart_open(&chart);
    chart_line_begin(&chart, "evaluated", SKY, false);
    for (size_t link = 0; link < d->length; link++) {
        for (size_t t = 0; t <= d->grid.frames; t++) {
            const bool here = evaluated(&d->grid, t, link);
            if (here != (t && evaluated(&d->grid, t - 1, link))) {
                chart_line_to(&chart, seconds(view, t), (double)link);
                chart_line_to(&chart, here ? seconds(view, t) : NAN, (double)link);
            }
        }
    }
    chart_line_end(&chart);
    chart_line_begin(&chart, "path", RED, false);
    for (size_t link = 0; link <= view->decided; link++) {
        const size_t end = link < view->decided ? d->ends[link] : d->grid.frames;
        chart_line_to(&chart, seconds(view, start_of(d->ends, link)), (double)link);
        chart_line_to(&chart, seconds(view, end), (double)link);
    }
    chart_line_end(&chart);
    chart_close(&chart);
    fprintf(view->stream, "<p>Following the call took %zu of the grid's %zu points.</p>\n",
            d->grid.evaluated, d->grid.frames * d->length);
}

/* Equation 7, added up frame by frame. Draws it on a chart that is open, or else fits the axis. */
static void trace_voice(struct chart *chart, const struct view *view, bool open)
{
    struct decoding *d = view->aligned;
    struct target_decoding *target = &view->v->phrase.target;
    double sum = 0;
    for (size_t t = 0, link = 0, state = 0; t < d->grid.frames; t++) {
        link += t == d->ends[link];
        if (target->target) {
            state += t == target->ends[state];
            sum += (double)(grid_at(&target->grid, t, state)->score -
                            grid_at(&d->grid, t, link)->score) /
                   GRID_SCALE;
        } else {
            sum += decoding_gain(d, t, link);
        }
        if (open) {
            chart_line_to(chart, seconds(view, d->order[t]), sum);
        } else {
            chart->y.min = fmin(chart->y.min, 1.2 * sum);
            chart->y.max = fmax(chart->y.max, 1.2 * sum);
        }
    }
}

static void draw_voice(const struct view *view)
{
    struct chart chart = timeline(view, "The speaker against the background",
                                  (struct axis){"Accumulated ratio (nats)", -30, 30, false});
    trace_voice(&chart, view, false);
    chart_open(&chart);
    draw_phones(&chart, view);
    chart_rule_y(&chart, 0, NULL);
    chart_line_begin(&chart, NULL, GREEN, false);
    trace_voice(&chart, view, true);
    chart_line_end(&chart);
    chart_close(&chart);
    page_element(view->stream, "p",
                 "The curve rises where the voiceprint fits the speech better than the "
                 "speaker-independent models do.");
}

void explanation_write(FILE *stream, const char *title, struct call *call)
{
    struct view view = {.stream = stream,
                        .outcome = call_outcome(call),
                        .hearing = call_hearing(call),
                        .v = call_state(call)};
    struct phrase *phrase = &view.v->phrase;
    if (phrase->tracker.decoding.ends) {
        view.tracked = &phrase->tracker.decoding;
        view.decided = phrase->tracker.detector.state;
    }
    if (view.outcome->scored && !view.outcome->early && phrase->alignment.decoding.ends) {
        view.aligned = &phrase->alignment.decoding;
        /* Silence heard since the judgement may have moved the frames. */
        view.aligned->utterance.frames.at = view.hearing->frames.at;
        view.aligned->utterance.loud = view.hearing->loud;
    }
    page_open(stream, title);
    write_verdict(&view);
    draw_segmentation(&view);
    if (view.tracked) {
        draw_tests(&view);
        draw_grid(&view);
    }
    if (view.aligned)
        draw_voice(&view);
    page_close(stream);
}
