%% Erlang: processes that count words into a shared table.
-mode(compile).

main(_) ->
    {ok, Text} = file:read_file("text.txt"),
    Table = ets:new(words, [public, {write_concurrency, true}]),
    Count = fun() ->
        [ets:update_counter(Table, Word, 1, {Word, 0}) || Word <- binary:split(Text, [<<" ">>, <<"\n">>], [global])]
    end,
    [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- [spawn_monitor(Count), spawn_monitor(Count)]],
    io:format("~p~n", [erlang:crc32(zlib:compress(term_to_binary(lists:sort(ets:tab2list(Table)))))]).
