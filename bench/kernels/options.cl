// The Black-Scholes price of call options, in f64.
__kernel void options(__global double* calls, __global const double* prices, __global const double* strikes,
                      __global const double* years, double rate, double volatility, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const double spread = volatility * sqrt(years[i]);
  const double d = (log(prices[i] / strikes[i]) + rate * years[i]) / spread + 0.5 * spread;
  const double discounted = strikes[i] * exp(-rate * years[i]);
  calls[i] = 0.5 * (prices[i] * erfc(-d * M_SQRT1_2) - discounted * erfc((spread - d) * M_SQRT1_2));
}
