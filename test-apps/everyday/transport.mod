# GLPK: the cheapest way to ship from plants to markets.
set Plants := 1..200;
set Markets := 1..300;
param cost{Plants, Markets} := Uniform(1, 100);
var shipped{Plants, Markets} >= 0;
minimize total: sum{p in Plants, m in Markets} cost[p, m] * shipped[p, m];
s.t. supply{p in Plants}: sum{m in Markets} shipped[p, m] <= 35;
s.t. demand{m in Markets}: sum{p in Plants} shipped[p, m] >= 20;
end;
