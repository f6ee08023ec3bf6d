/* The inside of a script, for the engine alone. */
#ifndef ENGINE_SCRIPT_GRAPHS_H
#define ENGINE_SCRIPT_GRAPHS_H

#include "engine/graph.h"
#include "engine/script.h"

struct script {
    struct graph expected;
    struct graph rivals; /* any of the words that a wrong answer might hold, in a loop */
};

#endif
