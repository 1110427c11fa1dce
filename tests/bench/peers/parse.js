// Parses each line of an event stream with JSON.parse, and prints the number of events.
'use strict';
const fs = require('fs');

const file = fs.openSync(process.argv[2], 'r');
const buffer = Buffer.alloc(1 << 20);
let events = 0;
let held = 0;
for (let got; (got = fs.readSync(file, buffer, held, buffer.length - held)) > 0;) {
    const bytes = buffer.subarray(0, held + got);
    let start = 0;
    for (let end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
        events += JSON.parse(bytes.toString('utf8', start, end)).Events.length;
    }
    held = bytes.copy(buffer, 0, start);
}
console.log(events);
