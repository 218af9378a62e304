// Node.js: typed arrays, and a file that the pool of threads reads and compresses.
import {createHash} from "node:crypto";
import {readFile} from "node:fs/promises";
import {promisify} from "node:util";
import {brotliCompress, constants, gzip} from "node:zlib";

const text = await readFile("text.txt");
const options = {params: {[constants.BROTLI_PARAM_QUALITY]: 5}};
const packed = await Promise.all([promisify(gzip)(text), promisify(brotliCompress)(text, options)]);
const values = new Float64Array(text.length).map((_, i) => text[i] * (i % 1009));
console.log(createHash("sha1").update(Buffer.concat(packed)).digest("hex"), values.sort()[text.length >> 1]);
