#include "base/probit.h"

#include <math.h>

double probit(double p)
{
    /* Newton's method on the logarithm of the lower tail, which is concave: it cannot diverge. */
    const double tail = fmin(p, 1 - p);
    double x = -sqrt(-2 * log(2 * tail));
    for (int i = 0; i < 5; i++) {
        const double below = erfc(-x * M_SQRT1_2) / 2, density = exp(-x * x / 2) / sqrt(2 * M_PI);
        x -= log(below / tail) * below / density;
    }
    return p < 0.5 ? x : -x;
}
