/* The inside of a script, for the engine alone. */
#ifndef ENGINE_SCRIPT_GRAPHS_H
#define ENGINE_SCRIPT_GRAPHS_H

#include "engine/graph.h"
#include "engine/script.h"

struct script {
    struct graph expected;
    struct graph rivals; /* a loop of every phone, and of the words that a near miss might hold */
};

#endif
