// work.js N: counts words, sorts them and round-trips the result through JSON, N times.
'use strict';

/** @param {number} count @returns {string} */
function makeText(count) {
    const words = [];
    for (let i = 0, state = 1; i < count; i++) {
        state = (state * 48271) % 2147483647;
        words.push((state % 50000).toString(36));
    }
    return words.join(' ');
}

/** @param {string} text @returns {{word: string, count: number}[]} */
function rank(text) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    text.split(/\s+/).forEach((word) => counts.set(word, (counts.get(word) ?? 0) + 1));
    const ranking = Array.from(counts, ([word, count]) => ({ word, count }));
    return ranking.sort((a, b) => b.count - a.count || a.word.localeCompare(b.word));
}

/** @param {number} rounds @returns {number} */
function work(rounds) {
    let total = 0;
    for (let i = 0; i < rounds; i++) {
        total += JSON.parse(JSON.stringify(rank(makeText(400000)))).length;
    }
    return total;
}

/** Calls `work` from `depth` frames down. @param {number} depth @param {number} rounds @returns {number} */
function nest(depth, rounds) {
    return depth ? nest(depth - 1, rounds) + 0 : work(rounds);
}

console.log(nest(Number(process.argv[3] ?? 0), Number(process.argv[2])));
