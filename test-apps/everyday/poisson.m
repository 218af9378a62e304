% Octave: a sparse Poisson problem, and smoothing by Fourier transforms.
n = 300;
line = spdiags(ones(n, 1) * [-1 2 -1], -1:1, n, n);
u = (kron(line, speye(n)) + kron(speye(n), line)) \ ones(n * n, 1);
fftw("threads", 1);
rand("state", 1);
field = rand(2048);
for step = 1:2
  field = real(ifft2(fft2(field) .* 0.5)) + circshift(field, 1) / 2;
end
printf("%.10g %.10g\n", max(u), sumsq(field(:)));
