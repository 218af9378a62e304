\\ PARI/GP: a factorisation by the quadratic sieve, a long series and many digits of pi.
print(factor(nextprime(10^24) * nextprime(7 * 10^25)));
print(polcoef(1 / eta(x + O(x^8000)), 7999));
default(realprecision, 1000000);
print(floor(Pi * 10^999990) % 10^20);
quit;
