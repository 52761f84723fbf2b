import '../../index';

export { fileRouter as nodeFileSystemRouter, fileSystem, NodeFileSystem } from '../../node/file_system';
