<?php
// PHP: an index of words, through extensions that are built in (pcre, json, zlib) and that are loaded (iconv, ctype).
$text = file_get_contents("text.txt");
$places = [];
foreach (preg_split('/\s+/', $text) as $place => $word) {
    if (ctype_alpha($word)) $places[$word][] = $place;
}
ksort($places);
$json = json_encode($places);
echo count(json_decode($json, true)), " ", md5(gzcompress($json, 1)), " ", md5(iconv("UTF-8", "UTF-32LE", $text)), "\n";
