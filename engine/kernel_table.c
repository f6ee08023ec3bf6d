/* One CPU level's function table. */
#include "engine/lanes.h"

const struct kernels LEVELLED(kernels) = {
    .name = LEVEL_NAME,
    .spectrum = LEVELLED(kernel_spectrum),
    .prediction = LEVELLED(kernel_prediction),
    .mixture = LEVELLED(kernel_mixture),
    .gain = LEVELLED(kernel_gain),
    .observe = LEVELLED(kernel_observe),
    .recall = LEVELLED(kernel_recall),
    .estimate = LEVELLED(kernel_estimate),
    .dense = LEVELLED(kernel_dense),
    .convolve = LEVELLED(kernel_convolve),
    .step = LEVELLED(kernel_step),
};
