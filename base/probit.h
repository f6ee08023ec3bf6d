/* The inverse of the standard normal distribution function. */
#ifndef BASE_PROBIT_H
#define BASE_PROBIT_H

/* The value that a share `p` of a standard normal variable lies below, for 0 < p < 1. */
double probit(double p);

#endif
