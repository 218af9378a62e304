# Julia: diffusion with a new array at each step, on threads, and a sort of the result.
function diffuse(u)
    next = zeros(size(u))
    Threads.@threads for j in 2:size(u, 2)-1
        for i in 2:size(u, 1)-1
            next[i, j] = (u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1]) / 4
        end
    end
    next
end

u = [Float64((i * j) % 97) for i in 1:1500, j in 1:1500]
for _ in 1:30
    global u = diffuse(u)
end
println(sum(u), " ", sort(vec(u))[1000000])
