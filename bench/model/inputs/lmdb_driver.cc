// lmdb_driver STORE BACKUP: keeps a table and an index with duplicates through many transactions.
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>

static int check(int status)
{
	if (status && status != MDB_NOTFOUND && status != MDB_KEYEXIST) {
		fprintf(stderr, "%s\n", mdb_strerror(status));
		exit(1);
	}
	return status;
}

static void change_record(MDB_txn *txn, MDB_dbi table, MDB_dbi index)
{
	static char filler[6000];
	char name[32];
	unsigned id = rand() % 6000, group = id % 97;
	MDB_val key = {(size_t)sprintf(name, "user:%u", id), name}, found;
	MDB_val value = {rand() % 50 ? (size_t)(20 + rand() % 200) : sizeof(filler), filler};
	MDB_val group_key = {sizeof(group), &group}, member = key;
	if (check(mdb_get(txn, table, &key, &found))) {
		check(mdb_put(txn, table, &key, &value, MDB_NOOVERWRITE));
		check(mdb_put(txn, index, &group_key, &member, MDB_NODUPDATA));
	} else if (rand() % 2) {
		check(mdb_put(txn, table, &key, &value, 0));
	} else {
		check(mdb_del(txn, table, &key, NULL));
		check(mdb_del(txn, index, &group_key, &member));
	}
}

static void scan(MDB_env *env, MDB_dbi dbi, MDB_cursor_op step)
{
	MDB_txn *txn;
	MDB_cursor *cursor;
	MDB_val key, value;
	check(mdb_txn_begin(env, NULL, MDB_RDONLY, &txn));
	check(mdb_cursor_open(txn, dbi, &cursor));
	for (int left = 300; left && !check(mdb_cursor_get(cursor, &key, &value, step)); left--) {
	}
	mdb_cursor_close(cursor);
	mdb_txn_abort(txn);
}

int main(int, char **argv)
{
	MDB_env *env;
	MDB_dbi table, index;
	check(mdb_env_create(&env));
	check(mdb_env_set_mapsize(env, 1 << 28));
	check(mdb_env_set_maxdbs(env, 4));
	check(mdb_env_open(env, argv[1], MDB_NOSYNC, 0600));
	for (int round = 0; round < 400; round++) {
		MDB_txn *txn, *nested;
		check(mdb_txn_begin(env, NULL, 0, &txn));
		check(mdb_dbi_open(txn, "table", MDB_CREATE, &table));
		check(mdb_dbi_open(txn, "index", MDB_CREATE | MDB_DUPSORT | MDB_INTEGERKEY,
				   &index));
		for (int i = 0; i < 50; i++)
			change_record(txn, table, index);
		if (round % 8 == 0) {
			check(mdb_txn_begin(env, txn, 0, &nested));
			change_record(nested, table, index);
			check(mdb_txn_commit(nested));
		}
		if (round % 50 == 49)
			mdb_txn_abort(txn);
		else
			check(mdb_txn_commit(txn));
		scan(env, round % 2 ? table : index, round % 3 ? MDB_NEXT : MDB_PREV);
	}
	check(mdb_env_copy2(env, argv[2], MDB_CP_COMPACT));
	mdb_env_close(env);
}
