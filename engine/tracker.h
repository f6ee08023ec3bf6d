/* Segments a call while it is still arriving: the change detector walks the phrase's chain a few
 * frames behind the audio, under a normaliser that firms up as speech accumulates. */
#ifndef ENGINE_TRACKER_H
#define ENGINE_TRACKER_H

#include "engine/decoding.h"
#include "engine/detector.h"

/* Zero is the initial state. It must not move once it has followed. */
struct tracker {
    struct decoding decoding;
    struct detector detector;
    struct moments heard;
    size_t counted; /* frames that `heard` has considered */
};

/* Follows the frames added since the last call. With `ended`, also completes the path, if there is
 * one: see tracker_path(). More frames may still follow. */
bool tracker_follow(struct tracker *tracker, const struct phone_set *set,
                    const struct voiceprint *print, struct utterance utterance, bool ended,
                    struct error *err);
void tracker_free(struct tracker *tracker);

/* The completed segmentation, or NULL if the utterance has fewer frames than the chain has links.
 */
struct decoding *tracker_path(struct tracker *tracker);

/* Starts the grid afresh for a close case: with the full mixtures, and normalised over the whole
 * call, of which its early cells knew only the start. */
void tracker_settle(struct tracker *tracker);

enum { NARROW_BEAM = 50, WIDE_BEAM = 250 }; /* nats */

/* Replaces the completed path by a beam search's over the saved grid. */
void tracker_widen(struct tracker *tracker, float beam);

/* Whether the detector has reached the phrase's last phone, and not by racing ahead. */
bool tracker_at_end(const struct tracker *tracker, const struct voiceprint *print);

/* Frames since the detector left the last phone, or 0. */
size_t tracker_since_end(const struct tracker *tracker);

#endif
