// leveldb_driver STORE: opens the store three times, and each time writes, reads, scans and
// compacts.
#include <cstdio>
#include <cstdlib>
#include <leveldb/db.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>
#include <memory>

static void check(const leveldb::Status &status)
{
	if (!status.ok() && !status.IsNotFound()) {
		fprintf(stderr, "%s\n", status.ToString().c_str());
		exit(1);
	}
}

static std::string any_key()
{
	return "user:" + std::to_string(rand() % 8000);
}

static void serve(leveldb::DB *db, int round)
{
	std::string value(20 + rand() % 300, 'x');
	check(db->Put({}, any_key(), value));
	check(db->Get({}, any_key(), &value));
	if (round % 5 == 0) {
		leveldb::WriteBatch batch;
		batch.Delete(any_key());
		batch.Put(any_key(), value);
		check(db->Write({}, &batch));
	}
	if (round % 40 == 0) {
		leveldb::ReadOptions reading;
		reading.snapshot = db->GetSnapshot();
		std::unique_ptr<leveldb::Iterator> row(db->NewIterator(reading));
		row->Seek(any_key());
		for (int i = 0; i < 20 && row->Valid(); i++)
			round % 120 ? row->Next() : row->Prev();
		db->ReleaseSnapshot(reading.snapshot);
	}
}

int main(int, char **argv)
{
	leveldb::Options options;
	options.create_if_missing = true;
	options.write_buffer_size = 128 << 10;
	options.filter_policy = leveldb::NewBloomFilterPolicy(10);
	for (int session = 0; session < 3; session++) {
		leveldb::DB *db;
		std::string stats;
		check(leveldb::DB::Open(options, argv[1], &db));
		for (int round = 0; round < 4000; round++)
			serve(db, round);
		if (session == 1)
			db->CompactRange(nullptr, nullptr);
		db->GetProperty("leveldb.stats", &stats);
		puts(stats.c_str());
		delete db;
	}
}
